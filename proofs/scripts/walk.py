"""What the scripts share."""

from banditproof.proofs.verdicts import Rigour
from banditproof.proofs.verify import verdict_rows

EFFORT = Rigour()


def judge(*claims: str) -> None:
    for row in verdict_rows(claims, EFFORT):
        print(f"\n{row}")
