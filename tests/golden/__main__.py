"""Record the golden scores: `python -m tests.golden [PART...]`.

Name a part, such as "strategy tpot", to record it under the same versions: when only its test
tables changed, or a tool's code did in a way that cannot change a result.
"""

import json
import sys

from tests.golden.parts import RECORD, agree, parts, recorded


def rerecorded(before, parts, unchanged=()):
    after = {}
    for name, (versions, where, results) in parts.items():
        after[name] = {"versions": versions, "results": results()}
        if name in before and before[name]["versions"] == versions:
            if agree(after[name]["results"], before[name]["results"]):
                after[name] = before[name]
            elif name not in unchanged:
                sys.exit(f"The results of {name} changed. Raise {where}.")
    return after


if __name__ == "__main__":
    record = rerecorded(recorded(), parts(), sys.argv[1:])
    lines = [f"{json.dumps(name)}: {json.dumps(part)}" for name, part in record.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
