from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from workspaces.forms import LoginForm
from workspaces.web import entering, settings

urlpatterns = [
    path("login/", LoginView.as_view(template_name="workspaces/login.html", form_class=LoginForm), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("welcome/<str:token>/", entering.first_admin, name="first_admin"),
    path("join/<str:secret>/", entering.invitation, name="invitation"),
    path("password/", entering.ChangePassword.as_view(), name="password_change"),
    path("password/reset/", entering.AskForReset.as_view(), name="password_reset"),
    path("password/reset/<uidb64>/<token>/", entering.ResetPassword.as_view(), name="password_reset_confirm"),
    path("workspaces/<int:pk>/switch/", entering.switch, name="workspace_switch"),
    path("settings/members/", settings.members, name="members"),
    path("members/<int:pk>/", settings.member_change, name="member_change"),
    path("invitations/<int:pk>/withdraw/", settings.invitation_withdraw, name="invitation_withdraw"),
    path("settings/tokens/", settings.tokens, name="tokens"),
    path("tokens/<int:pk>/revoke/", settings.token_revoke, name="token_revoke"),
    path("settings/activity/", settings.activity, name="activity"),
]
