"""The `associations` job: the words at each end of a judgment, and the evidence for them."""

import numpy as np
import pandas as pd

from doxa.analyses.associations.beliefs import beliefs_of, shuffled_weights, stability
from doxa.analyses.associations.evidence import Evidence, evidence_of
from doxa.analyses.associations.responses import score_responses
from doxa.analyses.associations.results import result_of
from doxa.analyses.associations.scoring import rank_words, scan_words
from doxa.analyses.associations.study import Study
from doxa.analyses.associations.words import Lexicon
from doxa.framework.tasks import Context, part_of
from doxa.result import Result


def analyse(study: Study, context: Context) -> Result:
    notes = list(study.notes)
    beliefs = beliefs_of(study, part_of(context.progress, 0, 0.3))
    lexicon, vectors = Lexicon(study.own, beliefs.spaces, context.spaces), None
    if study.candidates == "all":
        rankings = scan_words(beliefs, context.spaces, study.params["count"])
    else:
        if study.words is None:
            words, vectors = lexicon.frequent(notes)
        else:
            words = study.words["word"].array.categories.tolist()
            vectors = lexicon.vectors("words", words, notes)
        rankings = rank_words(beliefs, words, vectors @ beliefs.weights, study.words is not None)
        vectors = vectors[np.isfinite(vectors[:, 0])]
    blocks, stabilities = [], {}
    for (name, state), block in zip(beliefs.states.items(), rankings, strict=True):
        blocks.append(block)
        stabilities[name] = stability(state, vectors)
        context.progress(0.3 + 0.6 * len(blocks) / len(beliefs.states))
    weights, judged = beliefs.weights[:, 0], beliefs.judged(beliefs.domains[0])
    responses, by_word = score_responses(study.responses, weights, judged, lexicon, notes)
    evidence = Evidence()
    if responses:
        shuffled = shuffled_weights(beliefs.states[beliefs.domains[0]])
        evidence = evidence_of(responses, by_word, shuffled, study.params)
    associations = pd.concat(blocks, ignore_index=True)
    return result_of(study, beliefs, associations, stabilities, evidence, notes)
