from django.apps import AppConfig


class ProductsConfig(AppConfig):
    name = "products"

    def ready(self) -> None:
        from datasources.targets import TARGETS
        from products.target import TableTarget

        TARGETS["table"] = TableTarget()
