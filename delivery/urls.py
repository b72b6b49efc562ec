from django.urls import path

from delivery import views

urlpatterns = [
    path("content/", views.content_index, name="content_index"),
    path("content/<int:pk>/", views.content_page, name="content"),
    path("content/<int:pk>/export.csv", views.content_export, name="content_export"),
]
