import pytest
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.urls import reverse

from datasources.models import Run, Source
from tests.support.shop import ANN


@pytest.fixture
def source(shop, site):
    site.pages["/c?t=t0ken"] = f"email,tier,unsubscribed\n{ANN},gold,yes\nbroken,,\n"
    return shop.run(url=f"{site.url}/c?t=t0ken", password="s3cret").source


def test_every_admin_page_opens_and_shows_no_secret(shop, support, source):
    for target in ("table", "content", "events"):
        shop.run(f"id,email,time\n1,{ANN},2024-01-01\n", target, target=target)
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        urls = [reverse(f"{name}_changelist") + query for query in ("", "?q=ann")]
        urls += [reverse(f"{name}_change", args=[one.pk]) for one in model.objects.all()[:1]]
        for url in urls:
            page = support.get(url)
            assert page.status_code == 200, url
            assert not any(secret in page.text for secret in ("s3cret", "t0ken", source.secrets))
    assert "broken" in support.get(f"/admin/datasources/problem/?run__id__exact={source.run_set.get().pk}").text


def test_support_corrects_a_source_under_the_products_rules(shop, support, source):
    url = f"/admin/datasources/source/{source.pk}/change/"
    definition = support.get(url).context["adminform"].form["definition"].value()
    assert "five parts" in support.post(url, {"definition": f'schedule = "often"\n{definition}'}).text
    assert support.post(url, {"definition": f'into = "Other"\n{definition}'}).status_code == 302
    config = Source.objects.get().config_with_secrets()
    assert (config["into"], config["password"], config["url"][-5:]) == ("Other", "s3cret", "t0ken")
    assert shop.workspace.activities.first().actor == "support@example.com (support)"


def test_actions_work_and_are_logged(support, source):
    for action in ("pause", "run"):
        support.post("/admin/datasources/source/", {"action": action, "_selected_action": source.pk})
    support.post("/admin/datasources/run/", {"action": "cancel", "_selected_action": Run.objects.first().pk})
    assert (Source.objects.get().config["paused"], Run.objects.first().status) == (True, "cancelled")
    assert LogEntry.objects.count() == 3


def test_members_do_not_get_in(owner):
    assert owner.get("/admin/datasources/source/").status_code == 302
