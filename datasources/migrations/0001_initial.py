import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import datasources.staging.columns
import workspaces.secrets


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("workspaces", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("name", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("time", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("channel", models.CharField(max_length=16)),
                ("content", models.JSONField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now, null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="workspaces.workspace"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("upload_name", models.CharField(blank=True, max_length=255)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("unchanged", "Unchanged"),
                            ("previewed", "Previewed"),
                            ("held", "Held"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("undone", "Undone"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("hand", "By hand"),
                            ("schedule", "On schedule"),
                            ("command", "From the command line"),
                            ("campaign", "Before a campaign"),
                            ("api", "Through the API"),
                            ("retry", "After an interruption"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor", models.CharField(blank=True, max_length=254, verbose_name="started by")),
                ("message", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("nudged_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("progress", models.JSONField(default=dict)),
                ("cancel_requested", models.BooleanField(default=False)),
                ("overrides", models.JSONField(default=dict)),
                ("may_save_mapping", models.BooleanField(default=True)),
                ("is_preview", models.BooleanField(default=False)),
                ("file_name", models.TextField(blank=True)),
                ("file_stamp", models.TextField(blank=True)),
                ("file_checksum", models.CharField(blank=True, max_length=64)),
                ("holds", models.JSONField(default=list)),
                ("approved_by", models.CharField(blank=True, max_length=254)),
                ("target", models.CharField(blank=True, max_length=32)),
                ("scope", models.TextField(blank=True)),
                ("written", models.JSONField(default=dict)),
                ("is_expired", models.BooleanField(default=False)),
                ("counts", models.JSONField(default=dict)),
                ("changed_fields", models.JSONField(default=dict)),
                ("warnings", models.JSONField(default=list)),
                ("problem_groups", models.JSONField(default=list)),
                ("unit", models.CharField(default="Record", max_length=16)),
                ("starts", models.JSONField(default=list)),
                ("paths", models.JSONField(default=list)),
                ("mapping", models.JSONField(default=list)),
                ("date_order", models.CharField(blank=True, max_length=3)),
                (
                    "follows",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="followers",
                        to="datasources.run",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Example",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("topic", models.TextField()),
                ("label", models.TextField()),
                ("was", models.JSONField(default=dict)),
                ("now", models.JSONField(default=dict)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="examples", to="datasources.run"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("name_key", models.TextField(editable=False)),
                ("settings", models.JSONField(default=dict)),
                ("secrets", workspaces.secrets.SealedField(blank=True, editable=False)),
                ("mapping_text", models.TextField(blank=True)),
                ("seen_paths", models.JSONField(default=list)),
                ("slots", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_success_at", models.DateTimeField(null=True)),
                ("used_at", models.DateTimeField(null=True)),
                ("next_run_at", models.DateTimeField(db_index=True, null=True)),
                ("scheduled_in", models.CharField(blank=True, max_length=64)),
                ("input_digest", models.CharField(blank=True, max_length=64)),
                ("input_changed_at", models.DateTimeField(null=True)),
                ("settled", models.JSONField(default=dict)),
                ("host_key", models.CharField(blank=True, max_length=64)),
                ("new_host_key", models.CharField(blank=True, max_length=64)),
                (
                    "condition",
                    models.CharField(
                        choices=[
                            ("fine", "Fine"),
                            ("failing", "Failing"),
                            ("held", "Held"),
                            ("discarded", "Discarded"),
                            ("stale", "Stale"),
                        ],
                        default="fine",
                        max_length=16,
                    ),
                ),
                (
                    "alerted",
                    models.CharField(
                        choices=[
                            ("fine", "Fine"),
                            ("failing", "Failing"),
                            ("held", "Held"),
                            ("discarded", "Discarded"),
                            ("stale", "Stale"),
                        ],
                        default="fine",
                        max_length=16,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sources", to="workspaces.workspace"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="source",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="datasources.source"),
        ),
        migrations.CreateModel(
            name="FingerprintBlock",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scope", models.TextField()),
                ("header", models.JSONField(null=True)),
                ("data", models.BinaryField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fingerprint_blocks",
                        to="datasources.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DroppedFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", datasources.staging.columns.KeyField()),
                ("stamp", models.TextField(blank=True)),
                ("size", models.BigIntegerField()),
                ("modified_at", models.DateTimeField()),
                ("seen_at", models.DateTimeField()),
                ("is_waiting", models.BooleanField()),
                ("place", models.DateTimeField()),
                ("checksum", models.CharField(blank=True, max_length=64)),
                (
                    "outcome",
                    models.CharField(blank=True, choices=[("taken", "Taken"), ("skipped", "Skipped")], max_length=16),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="datasources.run"
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="dropped_files",
                        to="datasources.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(blank=True, max_length=255)),
                ("file", models.FileField(upload_to="")),
                ("is_whole", models.BooleanField(default=True)),
                ("was_read", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="uploads", to="datasources.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Undo",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("upload_name", models.CharField(blank=True, max_length=255)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("unchanged", "Unchanged"),
                            ("previewed", "Previewed"),
                            ("held", "Held"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("undone", "Undone"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("hand", "By hand"),
                            ("schedule", "On schedule"),
                            ("command", "From the command line"),
                            ("campaign", "Before a campaign"),
                            ("api", "Through the API"),
                            ("retry", "After an interruption"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor", models.CharField(blank=True, max_length=254, verbose_name="started by")),
                ("message", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("nudged_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("progress", models.JSONField(default=dict)),
                ("cancel_requested", models.BooleanField(default=False)),
                ("with_opt_outs", models.BooleanField(default=False)),
                ("report", models.JSONField(default=list)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="undos", to="datasources.run"
                    ),
                ),
                ("source", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="datasources.source")),
                (
                    "upload",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="datasources.upload",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="run",
            name="upload",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="datasources.upload"
            ),
        ),
        migrations.CreateModel(
            name="Analysis",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("upload_name", models.CharField(blank=True, max_length=255)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("unchanged", "Unchanged"),
                            ("previewed", "Previewed"),
                            ("held", "Held"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("undone", "Undone"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("hand", "By hand"),
                            ("schedule", "On schedule"),
                            ("command", "From the command line"),
                            ("campaign", "Before a campaign"),
                            ("api", "Through the API"),
                            ("retry", "After an interruption"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor", models.CharField(blank=True, max_length=254, verbose_name="started by")),
                ("message", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("nudged_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("progress", models.JSONField(default=dict)),
                ("cancel_requested", models.BooleanField(default=False)),
                ("result", models.TextField(blank=True)),
                ("source", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="datasources.source")),
                (
                    "upload",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="datasources.upload",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scope", models.TextField()),
                ("number", models.BigIntegerField(default=0)),
                (
                    "workspace",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="workspaces.workspace"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("host", models.TextField()),
                ("secrets", workspaces.secrets.SealedField()),
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="webhook", to="workspaces.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Problem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.BigIntegerField()),
                ("field", models.TextField(blank=True)),
                ("path", models.TextField(blank=True)),
                ("value", models.TextField(blank=True)),
                ("reason", models.TextField()),
                ("rejected", models.BooleanField()),
                ("subject", models.TextField(blank=True)),
                ("record", models.JSONField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="problems",
                        to="datasources.run",
                    ),
                ),
            ],
            options={
                "ordering": ["position", "id"],
                "indexes": [models.Index(fields=["run", "position"], name="problem_by_position")],
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("actor", models.CharField(blank=True, max_length=300)),
                ("subject", datasources.staging.columns.KeyField()),
                ("row", datasources.staging.columns.KeyField()),
                ("action", models.CharField(max_length=16)),
                ("was", models.JSONField(null=True)),
                ("now", models.JSONField(null=True)),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="changes",
                        to="datasources.run",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["row", "subject"], name="change_by_row")],
            },
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(fields=("workspace", "name_key"), name="source_name"),
        ),
        migrations.AddConstraint(
            model_name="droppedfile",
            constraint=models.UniqueConstraint(fields=("source", "name"), name="dropped_file_name"),
        ),
        migrations.AddConstraint(
            model_name="undo",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ("queued", "running"))), fields=("source",), name="one_active_undo"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "source", "id"], name="run_by_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["source", "id"], name="run_by_source"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ("queued", "running"))), fields=("source",), name="one_active_run"
            ),
        ),
        migrations.AddConstraint(
            model_name="analysis",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ("queued", "running"))),
                fields=("source",),
                name="one_active_analysis",
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("workspace", "scope"), name="version_scope"),
        ),
    ]
