"""``python -m checker FILE…`` prints what each certificate proves. The status is 1 if one fails."""

import sys

from .algebra import RefusedError
from .certificate import MOST_BYTES, check


def main(paths: list[str]) -> int:
    if not paths:
        sys.stderr.write("usage: python -m checker FILE...\n")
        return 2
    status = 0
    for path in paths:
        try:
            with open(path, "rb") as file:
                _, theorems = check(file.read(MOST_BYTES + 1))
            lines = [f"{path}: proved", *(theorem.statement for theorem in theorems)]
        except (RefusedError, OSError) as problem:
            lines, status = [f"{path}: rejected: {problem}"], 1
        sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
