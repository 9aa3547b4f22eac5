"""What stands in a file for a value that is not known yet."""

import re

_UNDECIDED = r"""
    (?:none|n/?a|tbd|todo|pending|unknown|undetermined|investigating)(?:[ ]yet|[ ]so[ ]far)?
  | (?:not[ ]yet|to[ ]be)[ ](?:\w+[ ])?(?:\w+ed|found|known)(?:[ ]yet)? | not[ ](?:\w+ed|found|known)[ ]yet
  | (?:pending|awaiting|under|still[ ]under)[ ](?:investigation|diagnosis) | 待定 | 待确认 | 暂无
"""
_PLACEHOLDER = re.compile(
    rf"""
    [\W_]*+ (?: {_UNDECIDED} | (?:nothing|null|empty|无)(?:[ ]yet|[ ]so[ ]far)? )? [\W_]*+
  | [\W_]*+ no (?:[ ]\w++){{1,2}} (?:[ ]yet|(?<=found)|(?<=known)|(?<=eliminated)|(?<=identified)) [\W_]*+
  | (?:{_UNDECIDED}) (?:[ ][-–—]++[ ] .* | [ ]\( [^()]* \))      # with a remark
  | \( [^()]* \)                                                  # an aside in any language
  | \[ (?:empty|none|pending|tbd|not[ ]yet|to[ ]be|filled|what|when|how|(?:current[ ])?theory)\b .* \]  # the template's
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_placeholder(text: str) -> bool:
    return len(text) < 100 and "\n" not in text.strip() and bool(_PLACEHOLDER.fullmatch(text))
