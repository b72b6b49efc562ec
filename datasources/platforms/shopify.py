"""Shopify: a store's customers with their consent, its orders and its products, through the Admin GraphQL API."""

import json
import re
from typing import Any

from core.errors import SettingsError
from core.typed_settings import Settings, like, setting
from datasources.connections.kinds import ADDRESS, ConnectionKind, ConnectionSettings, check_address
from datasources.formats.lookup import value_at
from datasources.platforms.base import HOURLY, Definition, Platform, Setup

_API = "/admin/api/2026-07"
_TOKEN_HEADER = "X-Shopify-Access-Token"
_SCOPES = json.dumps({"query": "{ currentAppInstallation { accessScopes { handle } } }"})
_STATES = {"NOT_SUBSCRIBED": "never subscribed", "INVALID": "not subscribed", "REDACTED": "not subscribed"}
_ADDRESS = {"company": "company", "street": "address1", "city": "city", "zip": "zip", "state": "province"}
_ADDRESS |= {"country": "countryCodeV2", "phone": "phone"}
_EVENT_NAME = (
    "{% if cancelledAt %}cancelled order{% elsif test %}test order{% else %}{% case displayFinancialStatus %}"
    "{% when 'REFUNDED' %}refunded order{% when 'VOIDED', 'EXPIRED' %}unpaid order{% else %}purchase"
    "{% endcase %}{% endif %}"
)
# A variant's price is what the customer pays. During a sale, the usual one is its price to compare with.
_PRICES = (
    "{% assign paid = priceRangeV2.minVariantPrice.amount | plus: 0 %}{% assign usual = paid %}"
    "{% for variant in variants.nodes %}{% assign own = variant.price | plus: 0 %}{% if own == paid %}"
    "{% assign usual = variant.compareAtPrice | default: paid | at_least: paid %}{% break %}{% endif %}{% endfor %}"
)
_UNIT_PRICE = "discountedUnitPriceAfterAllDiscountsSet"


def _check_store(text: str) -> str:
    """Take the store's handle alone, or the address of any page of its administration."""
    if handle := re.fullmatch(r"(?:(?:https://)?admin\.shopify\.com/store/)?([\w-]+)(?:[/?].*)?", text):
        text = f"{handle[1]}.myshopify.com"
    return re.sub(r"(?<!/)/admin\b.*", "", check_address(text))


class ShopifySettings(ConnectionSettings):
    url: str = like(ADDRESS, label="Store's address", placeholder="your-store.myshopify.com", check=_check_store)
    username: str = setting("Client ID", "Leave it empty if you have an access token of an older app.")
    password: str = setting("Client secret, or access token", secret=True)


class ShopifyConnection(ConnectionKind[ShopifySettings]):
    label = "Shopify"
    help = (
        "In Shopify's Dev Dashboard, create an app with the scopes read_customers, read_orders, read_all_orders and "
        "read_products, and install it on your store. Its settings have the client ID and secret."
    )
    settings = ShopifySettings
    required = ("url", "password")
    test_path = "/graphql.json"
    test_body = _SCOPES

    def address(self, settings: ShopifySettings) -> str:
        return settings.url + _API

    def login(self, settings: ShopifySettings) -> dict[str, Any]:
        if not settings.username:
            return {"headers": {_TOKEN_HEADER: settings.password}}
        client = {"username": settings.username, "password": settings.password}
        return client | {"token_url": f"{settings.url}/admin/oauth/access_token", "token_header": _TOKEN_HEADER}

    def check(self, settings: ShopifySettings) -> None:
        if not re.fullmatch("[!-~]+", settings.password):
            raise SettingsError({"password": "It has a character that Shopify's secrets do not have. Copy it again."})
        if settings.password.startswith("shpss_") and not settings.username:
            raise SettingsError({"username": "A client secret needs its client ID."})


class Shopify(Platform[Settings]):
    label = "Shopify"
    gives = "Customers with their consent, orders and products"
    icon = "shopping-bag"
    connection = ShopifyConnection()
    questions = Settings

    def sources(self, setup: Setup[Settings]) -> list[Definition]:
        scopes = value_at(setup.ask("/graphql.json", _SCOPES), "data.currentappinstallation.accessscopes.handle")
        if not isinstance(scopes, list) or "read_all_orders" not in scopes:
            setup.warnings.append(
                "Shopify gives this app only the last 60 days of orders. For older ones, add the scope "
                "read_all_orders, and then choose Read everything on the source of orders."
            )
        return [_customers(setup), _orders(setup), _products(setup)]


def _listing(setup: Setup[Settings], name: str, size: int, fields: str, search: str = "") -> Definition:
    """`size` keeps a page within the 1,000 points that a query may cost, nested lists included."""
    query = (
        f"query ($search: String) {{ {name}(first: {size}, sortKey: ID, query: $search) "
        f"{{ nodes {{ id legacyResourceId {fields} }} pageInfo {{ hasNextPage }} }} }}"
    )
    return {
        "name": f"{setup.name} {name}",
        "url": f"{setup.address}/graphql.json",
        "method": "post",
        "body": json.dumps({"query": query, "variables": {"search": search}}, indent=2),
        "records": f"data.{name}.nodes",
        # Each page is a search of its own, for the ids after the last. Shopify's cursors stop at 25,000 records.
        "cursor_parameter": "variables.search",
        "cursor_path": f"data.{name}.nodes.legacyResourceId",
        "cursor_format": "id:>{cursor}",
        "schedule": HOURLY,
        "decimal": ".",
    }


def _customers(setup: Setup[Settings]) -> Definition:
    """A change of consent may not count as a change of the customer, so every run reads them all."""
    fields = (
        "firstName lastName createdAt locale tags defaultEmailAddress { emailAddress marketingState "
        f"marketingUpdatedAt marketingOptInLevel }} defaultAddress {{ {' '.join(_ADDRESS.values())} }}"
    )
    mapping = {
        "email": "defaultEmailAddress.emailAddress",
        "status": {"column": "defaultEmailAddress.marketingState", "values": _STATES},
        "consent_time": "defaultEmailAddress.marketingUpdatedAt",
        "consent_proof": "defaultEmailAddress.marketingOptInLevel",
        "client_id": "legacyResourceId",
        "first_name": "firstName",
        "last_name": "lastName",
        "reg_date": "createdAt",
        "language": "locale",
        "tags": {"column": "tags", "type": "list"},
        **{name: f"defaultAddress.{path}" for name, path in _ADDRESS.items()},
    }
    return _listing(setup, "customers", 250, fields) | {"dataset": "full", "before_campaign": True, "mapping": mapping}


def _orders(setup: Setup[Settings]) -> Definition:
    """Orders that are no longer listed stay, since Shopify may give only those of the last 60 days."""
    fields = (
        "name email processedAt cancelledAt test displayFinancialStatus "
        "currentTotalPriceSet { shopMoney { amount currencyCode } } lineItems(first: 250) { nodes { "
        f"product {{ legacyResourceId }} sku name currentQuantity {_UNIT_PRICE} {{ shopMoney {{ amount }} }} }} }}"
    )
    price = f"{_UNIT_PRICE}.shopMoney.amount"
    line = {
        "product_id": {"column": "product.legacyResourceId", "type": "text"},
        "sku": "sku",
        "name": "name",
        "quantity": {"column": "currentQuantity", "type": "number"},
        "price": {"column": price, "type": "number"},
        "total": {"template": f"{{{{ {price} | times: currentQuantity }}}}", "type": "number"},
    }
    return _listing(setup, "orders", 100, fields) | {
        "since_parameter": "variables.search",
        "since_format": "updated_at:>'{time}'",
        "target": "events",
        "before_campaign": True,
        # An order is no agreement to be mailed.
        "require_consent": True,
        "mapping": {
            "email": "email",
            "id": "id",
            "name": {"template": _EVENT_NAME},
            "time": "processedAt",
            "order": {"column": "name", "type": "text"},
            "order_status": {"template": "{{ displayFinancialStatus | downcase }}", "type": "text"},
            "total": {"column": "currentTotalPriceSet.shopMoney.amount", "type": "number"},
            "currency": {"column": "currentTotalPriceSet.shopMoney.currencyCode", "type": "text"},
            "lines": {"each": "lineItems.nodes", "object": line},
        },
    }


def _products(setup: Setup[Settings]) -> Definition:
    """Neither stock nor a price always counts as a change of the product, so every run reads them all."""
    fields = (
        "title description onlineStoreUrl vendor productType totalInventory tracksInventory "
        "featuredMedia { preview { image { url } } } priceRangeV2 { minVariantPrice { amount currencyCode } } "
        "variants(first: 250) { nodes { price compareAtPrice } }"
    )
    stock = "{% if tracksInventory and totalInventory <= 0 %}out_of_stock{% else %}in_stock{% endif %}"
    mapping = {
        "id": {"column": "legacyResourceId", "type": "text"},
        "title": "title",
        "description": "description",
        "url": "onlineStoreUrl",
        "image_url": "featuredMedia.preview.image.url",
        "price": {"template": _PRICES + "{{ usual }}", "type": "number"},
        "sale_price": {"template": _PRICES + "{% if usual > paid %}{{ paid }}{% endif %}", "type": "number"},
        "currency": "priceRangeV2.minVariantPrice.currencyCode",
        "availability": {"template": stock},
        "brand": "vendor",
        "category": "productType",
    }
    listing = _listing(setup, "products", 150, fields, "status:active")
    return listing | {"target": "table", "feed": "custom", "key": ["id"], "mapping": mapping}
