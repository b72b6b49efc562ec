"""The fields that every workspace has, and the mapping targets that are not fields."""

from datasources.mapping.fields import Fields, FieldSpec
from datasources.values.consent import CONSENT, NO_CONSENT, OPTED_OUT

_LABELS = {
    "client_id": "Client ID",
    "reply_to": "Reply-to address",
    "zip": "ZIP code",
    "reg_date": "Registration date",
    "nick_name": "Nickname",
}
_NAMES_BY_TYPE = {
    "text": "first_name last_name client_id prefix vocative nick_name company reply_to mobile phone fax "
    "street city zip state country language",
    "gender": "gender",
    "date": "birthdate reg_date first_sale last_sale last_active",
    "list": "top_category top_brands top_products",
    "number": "bonus_points",
}
STANDARD_FIELDS: Fields = {
    name: FieldSpec(name, value_type, _LABELS.get(name, name.replace("_", " ").capitalize()), group="Standard fields")
    for value_type, names in _NAMES_BY_TYPE.items()
    for name in names.split()
}
# Where several columns speak of consent, the most cautious one counts.
STANDARD_FIELDS["subscribed"] = FieldSpec(
    "subscribed", "boolean", "Subscribed", strict=True, combine=all, group="Consent"
)
EMAIL = FieldSpec("email", "email", "Email address", strict=True)
DERIVED_TARGETS: Fields = {
    "full_name": FieldSpec("full_name", "text", "Full name (split in two)", group="Standard fields"),
    "unsubscribed": FieldSpec(
        "unsubscribed", "opt_out", "Unsubscribed (opts out)", strict=True, combine=any, group="Consent"
    ),
    "status": FieldSpec(
        "status",
        "status",
        "Subscription status",
        strict=True,
        combine=lambda statuses: min(statuses, key=[OPTED_OUT, NO_CONSENT, CONSENT].index),
        group="Consent",
    ),
}
RESERVED_NAMES = {EMAIL.name, *STANDARD_FIELDS, *DERIVED_TARGETS}
