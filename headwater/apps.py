from django.apps import AppConfig


class HeadwaterConfig(AppConfig):
    name = "headwater"

    def ready(self) -> None:
        # Shared tasks find their broker through the app, in web processes too.
        from headwater import celery  # noqa: F401
