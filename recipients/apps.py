from django.apps import AppConfig


class RecipientsConfig(AppConfig):
    name = "recipients"

    def ready(self) -> None:
        from datasources.targets import TARGETS
        from recipients.importing.targets import ListTarget, UnsubscribesTarget

        TARGETS.update(list=ListTarget(), unsubscribes=UnsubscribesTarget())
