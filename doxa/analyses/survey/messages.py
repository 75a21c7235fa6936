"""What a result will say beside its finding."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Messages:
    """`warnings` bear on trusting the finding. `notes` say what was left out, or how taken."""

    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
