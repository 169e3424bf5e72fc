"""What a run has come to so far. Its size does not grow with the run."""

from collections import Counter
from dataclasses import dataclass, field

from edgeretina.batch.records import Record


@dataclass
class Tally:
    accepted: int = 0
    rejected: int = 0
    failed: int = 0  # inputs, where the others count photographs and frames
    dropped: int = 0
    reasons: Counter[str] = field(default_factory=Counter)  # the weightiest one of each rejection

    def add(self, record: Record) -> None:
        self.dropped += record.dropped
        if record.error:
            self.failed += 1
        elif record.accepted:
            self.accepted += 1
        else:
            self.rejected += 1
            self.reasons.update(record.reasons[:1])

    def __str__(self) -> str:
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.reasons.most_common())
        rejected = f"{self.rejected} rejected" + (f" ({reasons})" if reasons else "")
        dropped = f", {self.dropped} dropped" if self.dropped else ""
        return f"{self.accepted} accepted, {rejected}, {self.failed} failed{dropped}"
