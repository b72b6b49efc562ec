"""What the editor keeps beside campaigns."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from workspaces.models import User, Workspace


class Picture(models.Model):
    """An uploaded picture. Sent mail shows it for years, so it is in the database, which backups and moves cover."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="pictures")
    # A digest and an extension. Whoever knows it can see the picture.
    name = models.CharField(max_length=40, unique=True)
    content = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now)
    # It is null once the picture has been used, and so stays for good: see `unused_pictures`.
    expires_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("picture", args=[self.name])


class Draft(models.Model):
    """What one person has typed into the editor and not saved. Nothing but the editor reads it."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="drafts")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    # Null for a campaign that has never been saved.
    campaign = models.ForeignKey("delivery.Campaign", models.CASCADE, related_name="drafts", null=True)
    # The campaign's id, or a random text that the form of a new campaign carries.
    key = models.CharField(max_length=32)
    # The form as it would be posted.
    posted = models.TextField()
    title = models.CharField(max_length=200, blank=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-updated_at"]
        constraints = [models.UniqueConstraint(fields=["workspace", "user", "key"], name="draft_key")]

    def __str__(self) -> str:
        return self.title or "Untitled"

    def get_absolute_url(self) -> str:
        if self.campaign_id:
            return reverse("campaign_edit", args=[self.campaign_id])
        return reverse("campaign_add", query={"draft": self.key})
