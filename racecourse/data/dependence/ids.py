"""What a column's name, and the spelling of its values, say about subjects."""

import re
from enum import IntEnum
from functools import lru_cache

from racecourse.tables.names import words

#: Those that a study samples, so that its question is about others of their kind.
_SUBJECTS = "subject|subj|patient|participant|respondent|volunteer|proband|paciente"
_BEINGS = (
    "person|individual|donor|child|infant|pupil|student|speaker|animal|rat|mouse|chick|dog|cow|pig"
    "|bird|specimen"
)
_OTHERS = (
    "customer|client|user|member|employee|worker|player|athlete|driver|teacher|prof|professor"
    "|author|rater|household|family|litter|school|hospital|clinic|site|plot|tree|plant|batch|device"
    "|machine|engine|sensor|vehicle|session|account|unit|cluster|firm|company|store|shop|station"
)
_NOUNS = f"{_SUBJECTS}|{_BEINGS}|{_OTHERS}"
_NUMBER = "id|uuid|guid|key|no|nr|num|number|code|name|#"
_NO_ID = r"(paid|acid|solid|valid|grid|humid|lipid|fluid|liquid|oid|brid|covid|\b[abkm]id)$"
_KINDS = (
    r"\b(type|kind|cat|category|subcategory|status|level|grade|treatment|trt|variety|species|breed"
    r"|model|make|manufacturer|brand|color|colour|size|region|zone|area|zip|zipcode|postcode|postal"
    r"|neighbou?rhood|suburb|district|city|town|industry|sector|occupation|job|department|channel"
    r"|segment|age|year|month|week|day|hour|date|time)s?\b"
)
_CODE = re.compile(rf"(\D{{0,5}}|({_NOUNS})\D?)\d+|[0-9a-f-]{{8,}}", re.IGNORECASE)


class Naming(IntEnum):
    """How surely a name is that of subjects."""

    #: Sorts rows into kinds or places that new rows will share: `category_id`, `city`.
    KIND = 0
    NOTHING = 1
    #: May also be a count or a kind: `school`, `company`, `child`.
    NOUN = 2
    #: `customer_id`, `userid`.
    ID = 3
    #: A study's subject: `patient`, `child_id`.
    SUBJECT = 4


_PATTERNS = {
    Naming.SUBJECT: rf"^({_SUBJECTS}|u?subjid|mrn|seqn)$"
    rf"|\b({_SUBJECTS}|{_BEINGS}|pat|pt) ?({_NUMBER})$",
    Naming.KIND: _KINDS,
    Naming.NOTHING: _NO_ID,
    Naming.ID: rf"\b({_OTHERS}) ?({_NUMBER})$|id$|^id |^(nr|e ?mail)$",
    Naming.NOUN: rf"^(\w+ )?({_NOUNS}|ticker|no|nr)$|^(full )?name$",
}


@lru_cache(maxsize=1024)
def naming(name: str) -> Naming:
    matches = (kind for kind, pattern in _PATTERNS.items() if re.search(pattern, words(name)))
    return next(matches, Naming.NOTHING)


def is_a_being(name: str) -> bool:
    return re.fullmatch(_BEINGS, words(name)) is not None


def is_code(value: object) -> bool:
    """Tell text such as "P017"."""
    return isinstance(value, str) and _CODE.fullmatch(value) is not None


def plural_of(name: str) -> str:
    """Say what a column's values are, as "patients" for `patient_id`."""
    nouns = f"{_NOUNS}|country|state|county|city|product|item"
    if not (named := re.fullmatch(rf"(.* )?({nouns}) ?({_NUMBER})?", words(name))):
        return f"values of {name!r}"
    irregular = {"person": "people", "child": "children", "mouse": "mice", "subj": "subjects"}
    return irregular.get(named[2]) or re.sub(r"ys$", "ies", f"{named[2]}s").replace("chs", "ches")
