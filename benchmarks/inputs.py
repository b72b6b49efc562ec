"""Seeded input files."""

import csv
import random
from collections.abc import Iterable
from datetime import date, timedelta
from pathlib import Path

_NAME_PARTS = "al ber cor dan el fin gar hol is jen kov lin mar nov or pet ros stan tom vik".split()
_CHANGED_ONE_IN = 100


class _Maker(random.Random):
    def names(self, count: int) -> list[str]:
        return ["".join(self.choices(_NAME_PARTS, k=self.randint(2, 3))).capitalize() for _ in range(count)]

    def day(self, first_year: int, years: int) -> date:
        return date(first_year, 1, 1) + timedelta(self.randrange(365 * years))

    def items(self, below: int) -> str:
        return "|{}|".format("|".join(map(str, self.sample(range(below), self.randint(1, 4)))))


def _write(path: Path, records: Iterable[dict[str, object]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        for number, record in enumerate(records):
            writer.writerows([record.values()] if number else [record, record.values()])
    return path


def contacts(path: Path, count: int, changed: bool = False) -> Path:
    """Twenty standard fields. With `changed`, one contact in a hundred has other points."""
    make = _Maker(20)
    given, family, towns, hosts = (make.names(size) for size in (2000, 8000, 4000, 2000))

    def contact(number: int) -> dict[str, object]:
        first, last = make.choice(given), make.choice(family)
        recent = ("reg_date", "first_sale", "last_sale", "last_active")
        return {
            "email": f"{first}.{last}.{number}@{make.choice(hosts)}.example.org".lower(),
            "client_id": f"K-{number:07}",
            "first_name": first,
            "last_name": last + "ská" * (number % 8 == 0),
            "gender": make.choice("fm"),
            "mobile": f"+4207{make.randrange(10**8):08}",
            "street": f"{make.choice(family)} Road {make.randint(1, 300)}",
            "city": make.choice(towns),
            "zip": f"{make.randrange(10**5):05}",
            "state": make.choice(towns[:40]),
            "country": make.choice(towns[:20]),
            "birthdate": f"{make.day(1945, 60):%m/%d/%Y}",
            **{name: f"{make.day(2012, 14):%m/%d/%Y}" for name in recent},
            "top_category": make.items(300),
            "top_brands": make.items(1500),
            "top_products": make.items(60_000),
            "bonus_points": make.randrange(6000) + (changed and number % _CHANGED_ONE_IN == 0),
        }

    return _write(path, map(contact, range(count)))


def events(path: Path, count: int) -> Path:
    """Purchases without ids, five for each person."""
    make = _Maker(21)

    def event(_: int) -> dict[str, object]:
        return {
            "email": f"customer{make.randrange(count // 5)}@example.org",
            "time": f"{make.day(2020, 6)}T{make.randrange(24):02}:{make.randrange(60):02}:00Z",
            "total": make.randrange(100, 50_000) / 100,
            "product": f"P{make.randrange(60_000)}",
        }

    return _write(path, map(event, range(count)))


def product_feed(path: Path, count: int) -> Path:
    """A Heureka feed with repeated parameters, and an element that only its last items have."""
    make = _Maker(22)
    words, brands = make.names(5000), make.names(300)
    with path.open("w", encoding="utf-8") as stream:
        stream.write("<SHOP>\n")
        for number in range(count):
            elements = {
                "ITEM_ID": f"P{number}",
                "PRODUCTNAME": " ".join(make.choices(words, k=4)),
                "DESCRIPTION": " ".join(make.choices(words, k=25)),
                "URL": f"https://shop.example/p/{number}",
                "IMGURL": f"https://shop.example/i/{number}.jpg",
                "PRICE_VAT": f"{make.randrange(20_000)},{make.choice(['00', '50', '90'])}",
                "MANUFACTURER": make.choice(brands),
                "CATEGORYTEXT": " | ".join(make.choices(brands[:12], k=3)),
                "EAN": f"{make.randrange(10**13):013}",
                "DELIVERY_DATE": make.choice("0003"),
                **({"GIFT": "Sample"} if number > count * 0.99 else {}),
            }
            parameters = "".join(
                f"<PARAM><PARAM_NAME>{name}</PARAM_NAME><VAL>{make.choice(words)}</VAL></PARAM>"
                for name in ("Size", "Colour")
            )
            plain = "".join(f"<{name}>{value}</{name}>" for name, value in elements.items())
            stream.write(f"<SHOPITEM>{plain}{parameters}</SHOPITEM>\n")
        stream.write("</SHOP>\n")
    return path


def readers(path: Path, count: int, products: int) -> Path:
    """Each has three favourites from anywhere in the catalogue."""
    make = _Maker(23)
    names = make.names(2000)

    def reader(number: int) -> dict[str, object]:
        favourites = "|".join(f"P{one}" for one in make.sample(range(products), 3))
        return {"email": f"r{number}@example.org", "first_name": make.choice(names), "top_products": favourites}

    return _write(path, map(reader, range(count)))


def blog(path: Path, count: int) -> Path:
    make = _Maker(24)

    def post(number: int) -> str:
        paragraphs = "".join(f"<p>{' '.join(make.names(40))}</p>" for _ in range(3))
        return (
            f"<item><title>{' '.join(make.names(5))}</title><link>https://blog.example/{number}</link>"
            f"<pubDate>{make.day(2025, 1):%a, %d %b %Y} 08:00:00 +0000</pubDate>"
            f"<description><![CDATA[{paragraphs}]]></description></item>"
        )

    path.write_text(f'<rss version="2.0"><channel>{"".join(map(post, range(count)))}</channel></rss>', encoding="utf-8")
    return path
