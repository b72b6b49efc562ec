import pytest

from products.rows import Rows
from products.tables import table_named


class Catalogue:
    def __init__(self, shop):
        self.shop = shop

    def run(self, content, name="Shop", **settings):
        return self.shop.run(content, name, target="table", into="Shop", **settings)

    @property
    def table(self):
        return table_named(self.shop.workspace, "Shop")

    def rows(self):
        return {key: {name: value for name, value in row.items() if value is not None} for key, row in Rows(self.table)}

    def types(self):
        return {column.name: column.description for column in self.table.columns}


@pytest.fixture
def catalogue(shop):
    return Catalogue(shop)
