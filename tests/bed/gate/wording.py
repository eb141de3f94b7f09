"""AWS's words for the errors that moto words otherwise."""

import re

REWORDINGS = {
    r"Allocation ID '\{?'?([\w-]+).*' not found\.": r"The allocation ID '\1' does not exist",
    r"The volume '\{'([\w-]+).*' does not exist\.": r"The volume '\1' does not exist.",
    r"Instance profile (\S+) not found": r"Instance Profile \1 cannot be found.",
    r"Role (\S+) not found": r"The role with name \1 cannot be found.",
    r"Invalid keyId ([^']+)": r"Invalid keyId '\1'",
    r"Parameter \S+ not found\.": "",
}


def as_aws_says(message):
    for motos, aws in REWORDINGS.items():
        if match := re.fullmatch(motos, message):
            return match.expand(aws)
    return message
