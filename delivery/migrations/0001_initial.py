import django.db.models.deletion
from django.db import migrations, models

import datasources.staging.columns


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("datasources", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ContentItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="content_items",
                        to="datasources.source",
                    ),
                ),
                ("position", models.BigIntegerField()),
                ("key", datasources.staging.columns.KeyField()),
                ("text", models.TextField()),
                ("is_feed_item", models.BooleanField()),
                ("created_by_run", models.BigIntegerField()),
            ],
            options={
                "ordering": ["source_id", "position"],
                "constraints": [models.UniqueConstraint(fields=("source", "key"), name="content_item_key")],
            },
        ),
    ]
