import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import datasources.staging.columns
import workspaces.secrets


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("datasources", "0001_initial"),
        ("workspaces", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pace",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("free_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Campaign",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("name_key", models.TextField(editable=False)),
                ("settings", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("next_send_at", models.DateTimeField(db_index=True, null=True)),
                ("scheduled_in", models.CharField(blank=True, max_length=64)),
                ("alerted", models.CharField(blank=True, max_length=16)),
                ("keyed_by", models.TextField(blank=True)),
                ("feed_run_sent", models.BigIntegerField(default=0)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="campaigns", to="workspaces.workspace"
                    ),
                ),
            ],
            options={
                "ordering": ["name_key"],
            },
        ),
        migrations.CreateModel(
            name="ContentItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.BigIntegerField()),
                ("key", datasources.staging.columns.KeyField()),
                ("text", models.TextField()),
                ("is_feed_item", models.BooleanField()),
                ("created_by_run", models.BigIntegerField()),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="content_items",
                        to="datasources.source",
                    ),
                ),
            ],
            options={
                "ordering": ["source_id", "position"],
            },
        ),
        migrations.CreateModel(
            name="FeedItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.BigIntegerField()),
                ("email", datasources.staging.columns.KeyField(db_index=True)),
                ("digest", datasources.staging.columns.KeyField()),
                ("key", datasources.staging.columns.KeyField(null=True)),
                ("is_repeat", models.BooleanField()),
                ("text", models.TextField()),
                ("run_id", models.BigIntegerField()),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="feed_items",
                        to="datasources.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LinkKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sealed", workspaces.secrets.SealedField()),
                (
                    "workspace",
                    models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="workspaces.workspace"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Send",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("refreshing", "Refreshing"),
                            ("sending", "Sending"),
                            ("paused", "Paused"),
                            ("sent", "Sent"),
                            ("skipped", "Skipped"),
                            ("cancelled", "Cancelled"),
                            ("failed", "Failed"),
                        ],
                        default="refreshing",
                        max_length=16,
                    ),
                ),
                ("actor", models.CharField(blank=True, max_length=254, verbose_name="started by")),
                ("message", models.TextField(blank=True)),
                ("warnings", models.JSONField(default=list)),
                ("settings", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("refresh_from", models.DateTimeField(default=django.utils.timezone.now)),
                ("prepared_at", models.DateTimeField(null=True)),
                ("feed_run", models.BigIntegerField(default=0)),
                ("streak", models.JSONField(default=dict)),
                ("finished_at", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("turn", models.BigIntegerField(default=0)),
                ("counts", models.JSONField(default=dict)),
                ("is_expired", models.BooleanField(default=False)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sends", to="delivery.campaign"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("email", datasources.staging.columns.KeyField()),
                ("recipient_id", models.BigIntegerField(null=True)),
                ("item", models.TextField(null=True)),
                ("digest", datasources.staging.columns.KeyField(null=True)),
                ("key", datasources.staging.columns.KeyField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting"),
                            ("claimed", "Going out"),
                            ("deferred", "To be retried"),
                            ("sent", "Sent"),
                            ("outbox", "Not sent: in the outbox"),
                            ("failed", "Failed"),
                            ("suppressed", "Suppressed"),
                            ("unknown", "Unknown"),
                            ("cancelled", "Cancelled"),
                            ("marked", "Marked as sent"),
                            ("test", "Not sent: a test"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                ("kept", models.BinaryField(null=True)),
                (
                    "campaign",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="messages",
                        to="delivery.campaign",
                    ),
                ),
                (
                    "send",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="messages",
                        to="delivery.send",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SendContent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source_id", models.BigIntegerField()),
                ("items", models.TextField()),
                ("is_used_up", models.BooleanField()),
                (
                    "send",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="contents", to="delivery.send"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SentItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", datasources.staging.columns.KeyField()),
                ("was_kept", models.BooleanField(default=False)),
                (
                    "campaign",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sent_items",
                        to="delivery.campaign",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="datasources.source"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="campaign",
            constraint=models.UniqueConstraint(fields=("workspace", "name_key"), name="campaign_name"),
        ),
        migrations.AddConstraint(
            model_name="contentitem",
            constraint=models.UniqueConstraint(fields=("source", "key"), name="content_item_key"),
        ),
        migrations.AddIndex(
            model_name="feeditem",
            index=models.Index(fields=["source", "run_id", "position"], name="feed_item_order"),
        ),
        migrations.AddConstraint(
            model_name="send",
            constraint=models.UniqueConstraint(
                condition=models.Q(("finished_at", None)), fields=("campaign",), name="one_open_send"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["send", "status", "id"], name="message_queue"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["email", "campaign", "digest"], name="message_by_address"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["recipient_id", "campaign"], name="message_by_recipient"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("key__isnull", False)), fields=["key", "campaign"], name="message_by_key"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("kept__isnull", False)), fields=["campaign", "id"], name="message_kept"
            ),
        ),
        migrations.AddConstraint(
            model_name="sentitem",
            constraint=models.UniqueConstraint(fields=("campaign", "source", "key"), name="sent_item_key"),
        ),
    ]
