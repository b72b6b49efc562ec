from django.contrib import admin

from delivery.models import ContentItem
from workspaces.support import ReadOnlyAdmin


@admin.register(ContentItem)
class ContentItemAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "source", "source__workspace", "start"]
    list_filter = ["source__workspace"]
    search_fields = ["source__name", "text"]
    fields = ["source", "position", "text"]

    def start(self, item: ContentItem) -> str:
        return item.text[:120]
