from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from headwater import views

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="sources"), name="home"),
    path("healthz", views.healthz, name="healthz"),
    path("settings/", views.workspace_settings, name="settings"),
    path("admin/", admin.site.urls),
    path("", include("delivery.urls")),
    path("", include("recipients.urls")),
    path("", include("products.urls")),
    path("", include("datasources.urls")),
    path("", include("workspaces.urls")),
]
