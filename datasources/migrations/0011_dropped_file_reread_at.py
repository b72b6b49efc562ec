from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasources", "0010_marks_and_grants"),
    ]

    operations = [
        migrations.AddField(
            model_name="droppedfile",
            name="reread_at",
            field=models.DateTimeField(null=True),
        ),
    ]
