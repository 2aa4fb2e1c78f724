"""When nights are due. It counts in wall-clock time, so that a clock change neither skips one nor repeats it."""

from datetime import datetime, timedelta

from cronsim import CronSim, CronSimError

from momentsearch.core.clock import parse_time_of_day
from momentsearch.core.errors import UsageError

_NICKNAMES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0"}
_NICKNAMES |= {"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *"}


class Timetable:
    """A time of day or a cron line. Its times have no zone."""

    def __init__(self, text: str) -> None:
        self._line = _NICKNAMES.get(text.strip().lower(), text)
        if len(self._line.split()) < 3:
            hour, minute = divmod(parse_time_of_day(text) // 60, 60)
            self._line = f"{minute} {hour} * * *"
        try:
            if len(self._line.split()) != 5:
                raise CronSimError("It needs five fields")
            self.after(datetime(2000, 1, 1))
        except (CronSimError, StopIteration) as error:
            raise UsageError(
                f"'{text}' is not a cron line such as '30 2 * * 1-5' ({str(error) or 'it never comes'})."
            ) from error

    def after(self, local: datetime) -> datetime:
        return next(CronSim(self._line, local.replace(tzinfo=None)))

    def latest(self, local: datetime) -> datetime:
        """The last time that has come."""
        return next(CronSim(self._line, local.replace(tzinfo=None, microsecond=0) + timedelta(seconds=1), reverse=True))
