"""Pictures that are there already get no expiry, since mail that has been sent may show them."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("delivery", "0009_sign_up")]

    operations = [
        migrations.AddField(
            model_name="picture", name="expires_at", field=models.DateTimeField(db_index=True, null=True)
        ),
    ]
