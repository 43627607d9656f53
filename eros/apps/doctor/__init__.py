"""`eros doctor`: checks a site's EROS deployment as a robot would meet it."""

from eros.apps.doctor.diagnosis import Diagnosis
from eros.apps.doctor.examination import Doctor

__all__ = ["Diagnosis", "Doctor"]
