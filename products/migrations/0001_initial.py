import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("datasources", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Table",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("name_key", models.TextField(editable=False)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tables", to="workspaces.workspace"
                    ),
                ),
                ("stored_columns", models.JSONField(default=list)),
                ("key", models.JSONField(default=list)),
                ("indexes", models.JSONField(default=list)),
                ("indexed_by_source", models.BigIntegerField(null=True)),
                ("feed", models.CharField(blank=True, max_length=32)),
                ("row_count", models.BigIntegerField(default=0)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["name_key"],
                "constraints": [models.UniqueConstraint(fields=("workspace", "name_key"), name="table_name")],
            },
        ),
    ]
