from django.apps import AppConfig


class DeliveryConfig(AppConfig):
    name = "delivery"

    def ready(self) -> None:
        from datasources.targets import TARGETS
        from delivery.content_target import ContentTarget

        TARGETS["content"] = ContentTarget()
