"""Scans: each one device's signal strength per source, over one short window."""

from dataclasses import dataclass, replace

import msgspec

from wideep.core.arrays import Bools, Doubles, Floats, Indices, Labels
from wideep.core.places import Places


class Window(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How readings become scans. A model stores it, so that training and serving build the same scans."""

    length_s: float = 1.0


@dataclass(frozen=True)
class Scans:
    """n scans of M sources. A survey is scans whose places are known."""

    sources: tuple[str, ...]
    rss_dbm: Floats  # [n, M]; NaN where unheard or offline
    offline: Bools  # [n, M]
    places: Places
    device: Labels  # "" where not known
    time_s: Doubles  # NaN where not known

    def __len__(self) -> int:
        return len(self.rss_dbm)

    def __getitem__(self, rows: Indices | Bools | slice) -> "Scans":
        return replace(
            self,
            rss_dbm=self.rss_dbm[rows],
            offline=self.offline[rows],
            places=self.places[rows],
            device=self.device[rows],
            time_s=self.time_s[rows],
        )
