"""The `associations` job: the words at each end of a judgment, and the evidence for them."""

from doxa.analyses.associations.evidence import weigh
from doxa.analyses.associations.results import result_of
from doxa.analyses.associations.scoring import scan_words
from doxa.analyses.associations.study import Study
from doxa.analyses.frames import from_blocks
from doxa.framework.tasks import Context
from doxa.result import Result


def analyse(study: Study, context: Context) -> Result:
    blocks = []
    if study.associations is None:
        for block in scan_words(study.beliefs, context.spaces, study.params["count"]):
            blocks.append(block)
            context.progress(0.9 * len(blocks) / len(study.beliefs.domains))
    scanned = from_blocks(blocks) if blocks else None
    return result_of(study, scanned, weigh(study.responses, study.params))
