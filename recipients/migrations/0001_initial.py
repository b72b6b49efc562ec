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
            name="ErasureKey",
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
            name="Recipient",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("email", datasources.staging.columns.KeyField()),
                ("fields", models.JSONField(default=dict, encoder=datasources.staging.columns.CompactEncoder)),
                ("search", models.TextField(default="")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("created_by_run", models.BigIntegerField(null=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="recipients",
                        to="workspaces.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("client_id", datasources.staging.columns.KeyField(null=True)),
                ("key", datasources.staging.columns.KeyField()),
                ("name", models.TextField()),
                ("time", models.DateTimeField()),
                ("properties", models.JSONField(default=dict, encoder=datasources.staging.columns.CompactEncoder)),
                ("source_id", models.BigIntegerField()),
                ("created_by_run", models.BigIntegerField()),
                (
                    "workspace",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="workspaces.workspace",
                    ),
                ),
                (
                    "recipient",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="recipients.recipient",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RecipientList",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("name_key", models.TextField(editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("size", models.BigIntegerField(default=0)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="lists", to="workspaces.workspace"
                    ),
                ),
            ],
            options={
                "verbose_name": "list",
                "ordering": ["name_key"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "list_id", "recipient_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("added_by_run", models.BigIntegerField(null=True)),
                (
                    "recipient",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="recipients.recipient",
                    ),
                ),
                (
                    "list",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="recipients.recipientlist",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ListSize",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("size", models.BigIntegerField()),
                (
                    "list",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sizes", to="recipients.recipientlist"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Supply",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "source_id", "recipient_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("marks", models.TextField()),
                ("list_id", models.BigIntegerField(null=True)),
                ("made_by_run", models.BigIntegerField(null=True)),
                ("listed_by_run", models.BigIntegerField(null=True)),
                (
                    "recipient",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="supplies",
                        to="recipients.recipient",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="supplies",
                        to="datasources.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=32)),
                ("opted_out", models.BooleanField(default=False)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="erasures", to="workspaces.workspace"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("workspace", "digest"), name="erasure_digest")],
            },
        ),
        migrations.CreateModel(
            name="Field",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("name_key", models.TextField(editable=False)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("text", "Text"),
                            ("email", "Email address"),
                            ("integer", "Whole number"),
                            ("number", "Number"),
                            ("boolean", "Yes or no"),
                            ("date", "Date"),
                            ("datetime", "Date and time"),
                            ("gender", "Gender"),
                            ("title", "Title"),
                            ("phone", "Phone number"),
                            ("country", "Country"),
                            ("language", "Language"),
                            ("coordinates", "Coordinates"),
                            ("list", "List"),
                            ("json", "JSON"),
                            ("subscription", "Subscription"),
                            ("segment", "Segment"),
                        ],
                        max_length=16,
                    ),
                ),
                ("constraints", models.JSONField(default=dict)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="fields", to="workspaces.workspace"
                    ),
                ),
            ],
            options={
                "ordering": ["name_key"],
                "constraints": [models.UniqueConstraint(fields=("workspace", "name_key"), name="field_name")],
            },
        ),
        migrations.CreateModel(
            name="OptOut",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("email", datasources.staging.columns.KeyField()),
                ("origin", datasources.staging.columns.KeyField()),
                ("origin_name", models.TextField()),
                ("run_id", models.BigIntegerField(null=True)),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="opt_outs",
                        to="workspaces.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "opt-out",
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "email", "origin"), name="opt_out_origin")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="recipient",
            constraint=models.UniqueConstraint(fields=("workspace", "email"), name="recipient_email"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["workspace", "key"], name="event_by_key"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["recipient", "time"], name="event_timeline"),
        ),
        migrations.AddConstraint(
            model_name="recipientlist",
            constraint=models.UniqueConstraint(fields=("workspace", "name_key"), name="list_name"),
        ),
        migrations.AddConstraint(
            model_name="listsize",
            constraint=models.UniqueConstraint(fields=("list", "day"), name="list_size_day"),
        ),
    ]
