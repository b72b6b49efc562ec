from recipients.models.bulk import BulkAction, BulkStatus, DeletedPerson, DeletedRow
from recipients.models.consent import SUBSCRIBED, ConsentEntry, Doubt, Hold, LiftedOptOut, Said, Standing, Voice
from recipients.models.identity import AddressRecord, Alias, ErasedKey, Merge, WaitingRecord, WaitingStatement
from recipients.models.log import Kind, LogEntry, Write
from recipients.models.own_values import OwnValue
from recipients.models.people import (
    FEW_MEMBERS,
    PEOPLE,
    Erasure,
    ErasureKey,
    Event,
    Field,
    ListSize,
    Membership,
    OptOut,
    OptOutKind,
    Recipient,
    RecipientList,
    Supply,
)
from recipients.models.quality import CheckStatus, LikelyDuplicate, NotTheSame, QualityCheck
from recipients.models.removals import Removal
from recipients.models.segments import IMPORTED, Segment, SegmentSize

__all__ = [
    "FEW_MEMBERS",
    "IMPORTED",
    "PEOPLE",
    "SUBSCRIBED",
    "AddressRecord",
    "Alias",
    "BulkAction",
    "BulkStatus",
    "CheckStatus",
    "ConsentEntry",
    "DeletedPerson",
    "DeletedRow",
    "Doubt",
    "ErasedKey",
    "Erasure",
    "ErasureKey",
    "Event",
    "Field",
    "Hold",
    "Kind",
    "LiftedOptOut",
    "LikelyDuplicate",
    "ListSize",
    "LogEntry",
    "Membership",
    "Merge",
    "NotTheSame",
    "OptOut",
    "OptOutKind",
    "OwnValue",
    "QualityCheck",
    "Recipient",
    "RecipientList",
    "Removal",
    "Said",
    "Segment",
    "SegmentSize",
    "Standing",
    "Supply",
    "Voice",
    "WaitingRecord",
    "WaitingStatement",
    "Write",
]
