"""Stand-ins for the gallery's platforms, with the traps that their manuals name."""

import json
import math
import re
from base64 import urlsafe_b64decode
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding

from tests.support.api_server import Api, Reply

LONG_AGO = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)


def change(record, **values):
    record.update(values, changed=datetime.now(UTC))


def _only(record, names):
    return {name: value for name, value in record.items() if name in names}


class WooShop(Api):
    """Its clock is five hours behind UTC, and it gives at most `page_size` records at once."""

    page_size = 2

    def __init__(self, site):
        super().__init__(site)
        self.customers, self.orders, self.products = [], [], []

    def _add(self, records, **values):
        records.append(
            {"id": len(records) + 1, "changed": LONG_AGO, "date_created_gmt": "2024-03-01T09:30:00"} | values
        )
        return records[-1]

    @staticmethod
    def _billing(email, first_name):
        blank = dict.fromkeys(("company", "phone", "address_1", "address_2", "postcode", "state"), "")
        return blank | {"email": email, "first_name": first_name, "last_name": "Ash", "city": "Brno", "country": "CZ"}

    def customer(self, email, role="customer", **meta):
        names = {"first_name": "Ann", "last_name": "Ash", "billing": self._billing(email, "Ann")}
        meta_data = [{"id": 1, "key": key, "value": value} for key, value in meta.items()]
        return self._add(self.customers, email=email, role=role, meta_data=meta_data, **names)

    def order(self, email, customer_id=0, status="completed", meta=None, **values):
        line = {"id": 9, "product_id": 1, "sku": "007", "name": "Tea", "quantity": 2, "price": 12.5, "total": "25.00"}
        usual = {"number": str(len(self.orders) + 1), "currency": "EUR", "total": "25.00", "refunds": []}
        usual |= {"billing": self._billing(email, "Guest"), "line_items": [line]}
        usual |= {"meta_data": [{"id": 1, "key": key, "value": value} for key, value in (meta or {}).items()]}
        return self._add(self.orders, customer_id=customer_id, status=status, **usual | values)

    def product(self, name, **values):
        usual = {"status": "publish", "permalink": "https://shop.example/tea", "sku": "007", "on_sale": False}
        usual |= {"short_description": "<p>Green</p>\n", "price": "12.500", "regular_price": "12.500", "images": []}
        return self._add(self.products, name=name, **usual | {"stock_status": "instock", "categories": []} | values)

    def answer(self, call):
        resource, query = call.path.removeprefix("/wp-json/wc/v3/"), call.query
        if call.login != "ck_1:cs_secret":
            return Reply({"code": "woocommerce_rest_cannot_view"}, 401)
        if resource == "data/currencies/current":
            return {"code": "EUR"}
        if resource not in ("customers", "orders", "products") or int(query.get("per_page", 10)) > 100:
            return Reply({"code": "rest_no_route"}, 404)
        found = [one for one in getattr(self, resource) if self._is_listed(resource, one, query)]
        if (query.get("orderby"), query.get("order")) != ("id", "asc"):
            found.reverse()
        start, names = (int(query.get("page", 1)) - 1) * self.page_size, query.get("_fields", "id").split(",")
        headers = {"X-WP-Total": len(found), "X-WP-TotalPages": -(-len(found) // self.page_size)}
        return Reply([_only(one, names) for one in found[start : start + self.page_size]], headers=headers)

    @staticmethod
    def _is_listed(resource, record, query):
        if resource == "customers":
            return query.get("role", "customer") in ("all", record["role"])
        if "modified_after" in query:
            shift = timedelta(hours=0 if query.get("dates_are_gmt") == "true" else 5)
            if record["changed"] <= datetime.fromisoformat(query["modified_after"]) + shift:
                return False
        is_theirs = query.get("customer") in (None, str(record.get("customer_id")))
        return is_theirs and record["status"] != "trash" and query.get("status") in (None, record["status"])


def query_cost(query):
    """An object costs a point. A list costs two, and its item's cost times twice the logarithm of its size."""
    costs, sizes = [0], []
    for size, brace in re.findall(r"(?:\(first: (\d+)[^)]*\) )?([{}])", query):
        if brace == "{":
            costs.append(0), sizes.append(size)
        else:
            inner, size = costs.pop(), sizes.pop()
            costs[-1] += 2 + inner * int(2 * math.log(int(size))) if size else 1 + inner
    return costs[0]


class ShopifyStore(Api):
    """It throttles every third query, ignores filters that it does not know, and has no cursor past one page."""

    page_size = 2

    def __init__(self, site):
        super().__init__(site)
        self.customers, self.orders, self.products = [], [], []
        self.scopes, self.token, self.tokens_issued, self.searches = ["read_orders"], "shpat_old", 0, []

    def _add(self, kind, **values):
        records = getattr(self, f"{kind.lower()}s")
        number = 7_000_000_000_001 + len(records)
        records.append({"id": f"gid://shopify/{kind}/{number}", "legacyResourceId": str(number), "changed": LONG_AGO})
        records[-1].update(values)
        return records[-1]

    def customer(self, email, state):
        address = {"emailAddress": email, "marketingState": state, "marketingOptInLevel": "SINGLE_OPT_IN"}
        address |= {"marketingUpdatedAt": "2024-03-01T09:30:00Z"}
        values = {"firstName": "Ann", "lastName": "Ash", "createdAt": "2024-03-01T09:30:00Z", "locale": "en-GB"}
        return self._add("Customer", defaultEmailAddress=email and address, defaultAddress=None, tags=["VIP"], **values)

    @staticmethod
    def line(name, quantity, price, product_id=None, sku=None):
        """A custom item, or one whose product has been deleted, has no product."""
        product, money = product_id and {"legacyResourceId": product_id}, {"shopMoney": {"amount": price}}
        line = {"product": product, "sku": sku, "name": name, "currentQuantity": quantity}
        return line | {"discountedUnitPriceAfterAllDiscountsSet": money}

    def order(self, email, days_ago=1, lines=None, **values):
        usual = {"name": "#1001", "cancelledAt": None, "test": False, "displayFinancialStatus": "PAID"}
        usual |= {"lineItems": {"nodes": lines or [self.line("Tea", 2, "12.5", "7000000000001", "007")]}}
        usual |= {"currentTotalPriceSet": {"shopMoney": {"amount": "25.0", "currencyCode": "EUR"}}}
        placed = f"{datetime.now(UTC) - timedelta(days=days_ago):%Y-%m-%dT%H:%M:%SZ}"
        return self._add("Order", email=email, processedAt=placed, **usual | values)

    def product(self, title, variants=(("12.50", None),), **values):
        """Each variant is its price and its price to compare with."""
        usual = {"description": "Green", "onlineStoreUrl": None, "vendor": "Leaf", "productType": "Tea"}
        usual |= {"totalInventory": 0, "tracksInventory": True, "featuredMedia": None, "status": "active"}
        usual |= {"variants": {"nodes": [{"price": price, "compareAtPrice": other} for price, other in variants]}}
        lowest = min(float(price) for price, _ in variants)
        price = {"minVariantPrice": {"amount": str(lowest), "currencyCode": "EUR"}}
        return self._add("Product", title=title, priceRangeV2=price, **usual | values)

    def answer(self, call):
        if call.path == "/admin/oauth/access_token":
            if call.form != {"grant_type": "client_credentials", "client_id": "app", "client_secret": "shpss_secret"}:
                return Reply("<html>Oauth error invalid_request</html>", 400)
            self.tokens_issued += 1
            self.token = f"shpat_{self.tokens_issued}"
            return {"access_token": self.token, "expires_in": 86399}
        if call.headers["X-Shopify-Access-Token"] != self.token:
            return Reply({"errors": "[API] Invalid API key or access token"}, 401)
        query, cost = call.json["query"], {"requestedQueryCost": 752}
        if "accessScopes" in query:
            return {"data": {"currentAppInstallation": {"accessScopes": [{"handle": one} for one in self.scopes]}}}
        if len(self.calls) % 3 == 0:
            cost["throttleStatus"] = {"currentlyAvailable": 552, "restoreRate": 100.0}
            errors = [{"message": "Throttled", "extensions": {"code": "THROTTLED"}}]
            return {"errors": errors, "extensions": {"cost": cost}}
        if query_cost(query) > 1000:
            return {"errors": [{"message": "Query cost is too high", "extensions": {"code": "MAX_COST_EXCEEDED"}}]}
        if "after" in query:
            return {"errors": [{"message": "Platform limit for pagination (25000 items) exceeded"}]}
        name, search = (
            re.search(r"(\w+)\(first: (?:\d\d|1\d\d|2[0-4]\d|250), sortKey: ID", query)[1],
            call.json["variables"]["search"],
        )
        self.searches.append((name, search))
        found = [one for one in getattr(self, name) if self._matches(name, one, search)]
        nodes = [_only(one, re.findall(r"\w+", query)) for one in found[: self.page_size]]
        cost["throttleStatus"] = {"currentlyAvailable": 1000, "restoreRate": 100.0}
        listing = {"nodes": nodes, "pageInfo": {"hasNextPage": len(found) > self.page_size}}
        return {"data": {name: listing}, "extensions": {"cost": cost}}

    def _matches(self, name, record, search):
        terms = dict(term.split(":", 1) for term in search.split())
        is_limited = name == "orders" and "read_all_orders" not in self.scopes
        if is_limited and datetime.fromisoformat(record["processedAt"]) < datetime.now(UTC) - timedelta(days=60):
            return False
        if "updated_at" in terms and record["changed"] <= datetime.fromisoformat(terms["updated_at"].strip(">'")):
            return False
        is_after = int(record["legacyResourceId"]) > int(terms.get("id", ">0")[1:])
        return is_after and terms.get("status") in (None, record.get("status"))


class MailchimpAccount(Api):
    """It leaves archived members out unless asked, and refuses every second later page by a 403 without a body."""

    page_size = 2

    def __init__(self, site):
        super().__init__(site)
        self.members, self.audiences, self._is_busy = [], {"a1": "Newsletter"}, False

    def member(self, email, status="subscribed", tags=(), **values):
        usual = {"id": email, "email_address": email, "status": status, "language": "", "changed": LONG_AGO}
        usual |= {"merge_fields": {"FNAME": "Ann", "LNAME": ""}, "timestamp_opt": "2024-03-01T09:30:00+00:00"}
        self.members.append(usual | {"tags": [{"id": 1, "name": tag} for tag in tags]} | values)
        return self.members[-1]

    def answer(self, call):
        path, query = call.path.removeprefix("/3.0"), call.query
        if not (call.login or "").endswith(":key-us21"):
            return Reply({"title": "API Key Invalid", "status": 401}, 401)
        if path in ("/ping", "/lists"):
            return {"lists": [{"id": key, "name": name} for key, name in self.audiences.items()]}
        if path == "/lists/a1/merge-fields":
            return {"merge_fields": [{"tag": "FNAME"}, {"tag": "LNAME"}], "total_items": 2}
        if path != "/lists/a1/members":
            return Reply({"title": "Resource Not Found"}, 404)
        self._is_busy = "offset" in query and not self._is_busy
        if self._is_busy:
            return Reply(status=403)
        since = datetime.fromisoformat(query.get("since_last_changed", "2000-01-01T00:00:00Z"))
        found = [
            one
            for one in self.members
            if (one["status"] == query["status"] if "status" in query else one["status"] != "archived")
            if one["changed"] > since
        ]
        start, names = int(query.get("offset", 0)), query["fields"].replace("members.", "").split(",")
        return {
            "members": [_only(one, names) for one in found[start : start + self.page_size]],
            "total_items": len(found),
        }


class FileHosts(Api):
    """Google Sheets, Google Drive and Dropbox, told apart by the Host header."""

    WEB_PAGE = Reply("<!DOCTYPE html><html>Sign in</html>", headers={"Content-Type": "text/html; charset=utf-8"})

    def __init__(self, site):
        super().__init__(site)
        self.tabs, self.file, self.is_shared, self.public_key = {}, "", True, None

    def answer(self, call):
        host, query = call.headers["Host"], call.query
        if host in ("oauth2.googleapis.com", "sheets.googleapis.com"):
            return self._token(call) if call.path == "/token" else self._values_api(call)
        if host.endswith((".googleusercontent.com", ".dropboxusercontent.com")):
            rows = self.tabs[query["gid"]][1] if "gid" in query else None
            return Reply(self.file if rows is None else "\r\n".join(map(",".join, rows)))
        if not self.is_shared:
            return self.WEB_PAGE
        if host == "docs.google.com" and call.path == "/spreadsheets/d/1AbC/export" and query["format"] == "csv":
            gid = query.get("gid", next(iter(self.tabs)))
            onward = {"Location": f"https://doc-0s.googleusercontent.com/export?gid={gid}"}
            return Reply(status=307, headers=onward) if gid in self.tabs else Reply(status=400)
        if host == "www.dropbox.com" and (query.get("dl"), query.get("rlkey")) == ("1", "k3y"):
            return Reply(status=302, headers={"Location": "https://uc1.dl.dropboxusercontent.com/cd/0/get"})
        is_confirmed = host == "drive.usercontent.google.com" and (query["id"], query.get("confirm")) == ("1AbC", "t")
        return Reply(self.file) if is_confirmed else self.WEB_PAGE

    def _token(self, call):
        signed, _, signature = call.form["assertion"].rpartition(".")
        self.public_key.verify(
            urlsafe_b64decode(f"{signature}=="), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
        )
        claims = json.loads(urlsafe_b64decode(f"{signed.partition('.')[2]}=="))
        is_right = claims["scope"].endswith("/spreadsheets.readonly") and claims["aud"].endswith("/token")
        return (
            {"access_token": "ya29.t0ken", "expires_in": 3599} if is_right else Reply({"error": "invalid_scope"}, 400)
        )

    def _values_api(self, call):
        if call.headers["Authorization"] != "Bearer ya29.t0ken" or not self.is_shared:
            return Reply({"error": {"status": "PERMISSION_DENIED"}}, 403)
        if "/values/" not in call.path:
            return {
                "sheets": [{"properties": {"sheetId": int(gid), "title": tab[0]}} for gid, tab in self.tabs.items()]
            }
        title = unquote(call.path.rpartition("/")[2])[1:-1].replace("''", "'")
        rows = dict(self.tabs.values())[title]
        return {"values": [",".join(row).rstrip(",").split(",") for row in rows]}
