"""What is peculiar to the files of each survey or experiment tool."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from doxa.tables.columns import header_key

# Headers that mean a person whatever wrote the file, and those that may.
PERSON_HEADERS = (
    *("participant_id", "participant_number", "participant_nr", "participant_code", "subject"),
    *("subject_id", "subject_nr", "subject_number", "subj", "subj_id", "subj_idx", "sub_id"),
    *("respondent", "respondent_id", "response_id", "person_id", "prolific_pid", "prolific_id"),
    *("worker_id", "record_id", "case_id", "participant_private_id", "ppt", "sona_id"),
)
POSSIBLE_PERSON_HEADERS = ("id", "pid", "sid", "uid", "user_id", "person", "sub", "run_id", "vp")
NAME_HEADERS = ("pp", "code", "name", "participant_name", "subject_name", "subject_code")

_IN_ANY_FILE = (
    r"timestamp|ip ?address|(study|session|assignment|hit|prolific|worker|response)_?p?id"
    r"|(?-i:.*_DO(_.*)?|DO-.*)|.* - display order.*"
    r"|.*[_-] ?(first click|last click|page submit|click count)"
)
_PREVIEWS = {"Status": ("Survey Preview", "Survey Test"), "DistributionChannel": ("preview",)}


@dataclass(frozen=True)
class Tool:
    """`signs` are headers, of which the tool's files have at least `least`.

    Those and the headers that match `own` are the tool's, and never a wide table's answers. `tests`
    has the values, by header, of rows that are not responses. With `wording`, a row of the
    questions' wording follows the header. With `screens`, instructions and pauses have rows too.
    """

    name: str
    signs: tuple[str, ...] = ()
    least: int = 2
    own: str = ""
    tests: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: _PREVIEWS)
    wording: bool = False
    screens: bool = False

    @cached_property
    def keys(self) -> set[str]:
        return set(map(header_key, self.signs))

    def is_sign(self, header: str) -> bool:
        return header_key(header) in self.keys

    def owns(self, header: str) -> bool:
        matches = re.fullmatch(f"{_IN_ANY_FILE}|{self.own}", header[:500], re.I | re.S)
        return bool(header and matches) or self.is_sign(header)


ANY_TOOL = Tool("the survey tool")
TOOLS = (
    Tool(
        "Qualtrics",
        (
            *("StartDate", "EndDate", "Status", "IPAddress", "Progress", "Duration (in seconds)"),
            *("Finished", "RecordedDate", "ResponseId", "ResponseSet", "ExternalReference"),
            *("DistributionChannel", "UserLanguage"),
        ),
        least=3,
        own=r"Recipient(LastName|FirstName|Email)|Location(Latitude|Longitude|Accuracy)|Name"
        r"|EmailAddress|ExternalDataReference|SC\d+(_\d)?|.*_(Browser|Version|Resolution)"
        r"|.*_Operating System|Q_(Recaptcha|RelevantID|Total|URL|Lang|Ballot|Duplicate|Term).*",
        tests={
            "Status": ("Survey Preview", "Survey Test", "Offline Survey Preview", "1", "2", "17"),
            "DistributionChannel": ("preview", "test"),
        },
        wording=True,
    ),
    Tool(
        "SurveyMonkey",
        ("Respondent ID", "Collector ID"),
        own=r"(start|end)[ _]date|date_(created|modified)|ip_address|email[ _]address"
        r"|(first|last)[ _]name|custom.*\d",
        wording=True,
    ),
    Tool(
        "REDCap",
        ("record_id", "redcap_event_name", "redcap_survey_identifier", "redcap_repeat_instance"),
        least=1,
        own=r"redcap_.*|.*_complete|.*_timestamp|Complete\?.*|Event Name|Survey (Timestamp|Id).*",
    ),
    Tool(
        "LimeSurvey",
        ("submitdate", "lastpage", "startlanguage"),
        own=r"id|seed|token|startdate|datestamp|ipaddr|refurl|interviewtime|(?-i:.*Time\d*)",
    ),
    Tool(
        "Microsoft Forms",
        ("Start time", "Completion time"),
        own=r"ID|Email|Name|Last modified time|Total points|Quiz feedback|(Points|Feedback) - .*",
    ),
    Tool(
        "jsPsych",
        ("trial_type", "trial_index"),
        own=r"rt|time_elapsed|internal_node_id|plugin_version|stimulus|question_order",
        screens=True,
    ),
    Tool("PsychoPy", ("psychopyVersion",), least=1, screens=True),
    Tool("PsychoPy", ("expName", "frameRate"), screens=True),
    Tool("Gorilla", ("Participant Private ID", "Event Index"), screens=True),
    Tool("Google Forms", ("Timestamp",), least=1, own=r"Email Address|Username|(Total )?Score"),
)


def tool_of(header: Iterable[str]) -> Tool:
    keys = set(map(header_key, header))
    return next((tool for tool in TOOLS if len(keys & tool.keys) >= tool.least), ANY_TOOL)
