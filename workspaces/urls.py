from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from workspaces import views
from workspaces.forms import LoginForm

urlpatterns = [
    path("login/", LoginView.as_view(template_name="workspaces/login.html", form_class=LoginForm), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("welcome/<str:token>/", views.first_admin, name="first_admin"),
    path("workspaces/<int:pk>/switch/", views.switch, name="workspace_switch"),
]
