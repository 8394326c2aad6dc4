"""Simulated seas with one phenomenon of known measures, drawn from plain formulas.

None of this is the code that made the training samples. Positions are east + i north, in metres from the
sea's centre.
"""

import numpy as np
import rasterio
from pyproj import Transformer
from rasterio.control import GroundControlPoint
from scipy import ndimage

PIXEL_M, LOOKS = 50, 40


class Sea:
    """A square image in radar geometry. An ascending pass is the map's mirror image."""

    def __init__(self, rng, side_km, lat, ascending):
        self.rng, self.lat, self.side = rng, lat, round(side_km * 1000 / PIXEL_M)
        self.down = np.exp(1j * np.radians(102 if ascending else 258))
        self.across = self.down * -1j if ascending else self.down * 1j
        self.crs = f"+proj=aeqd +lat_0={lat} +lon_0=-25 +datum=WGS84"
        self.points = self.ground(*np.indices((self.side, self.side)) + 0.5).astype(np.complex64)
        self.db = 0.25 * self.noise(4000) + 0.12 * self.noise(600)

    def ground(self, rows, columns):
        return PIXEL_M * ((rows - self.side / 2) * self.down + (columns - self.side / 2) * self.across)

    def pixels(self, points):
        return ((points / way).real / PIXEL_M + self.side / 2 for way in (self.down, self.across))

    def lonlat(self, points):
        return Transformer.from_crs(self.crs, 4326, always_xy=True).transform(
            np.real(points), np.imag(points)
        )

    def noise(self, length_m):
        knots = self.rng.standard_normal((int(self.side * PIXEL_M / length_m) + 4,) * 2)
        return ndimage.zoom(knots, length_m / PIXEL_M, order=3 if length_m > 1000 else 1, output="f4")[
            : self.side, : self.side
        ]

    def deposit(self, points, weights):
        edges = np.arange(self.side + 1)
        return np.histogram2d(*self.pixels(points.ravel()), (edges, edges), weights=weights.ravel())[0]

    def write(self, path):
        power = 0.03 * 10 ** (self.db / 10) * self.rng.gamma(LOOKS, 1 / LOOKS, self.db.shape)
        nodes = np.linspace(0, self.side, 5)
        points = [GroundControlPoint(r, c, *self.lonlat(self.ground(r, c))) for r in nodes for c in nodes]
        with rasterio.open(
            path, "w", "GTiff", *power.shape, 1, "EPSG:4326", dtype="float32", gcps=points
        ) as out:
            out.write(power.astype(np.float32), 1)
        return path


def eddy(rng, lat, ascending):
    """Films along arcs of a logarithmic spiral, which lead inwards the way that the water turns."""
    radius = 1500 * (50 / 3) ** rng.random()
    sea, anticlockwise = Sea(rng, max(30, radius * 3.2 / 1000), lat, ascending), rng.choice([-1, 1])
    count, pitch = int(rng.uniform(30, 70) * (radius / 5000) ** 0.6), np.tan(np.radians(rng.uniform(10, 28)))
    starts = radius * rng.uniform(0.15, 1.15, count).clip(0, 1) * np.exp(2j * np.pi * rng.random(count))
    turned = np.linspace(0, 1, int(radius / 8))[:, None] * rng.uniform(0.8, 3, count)
    arms = starts * np.exp(turned * (1j * anticlockwise - pitch))
    step = np.abs(np.gradient(arms, axis=0)) / PIXEL_M
    width = rng.uniform(0.8, 1.5) * max(radius / 6000, 1) ** 0.5
    lines = ndimage.gaussian_filter(sea.deposit(arms, step * rng.uniform(0.3, 1, count)), width) * width * 2.5
    wobble = [
        np.indices(lines.shape)[axis] + radius / PIXEL_M / 70 * sea.noise(radius / 2) for axis in (0, 1)
    ]
    lines = ndimage.map_coordinates(lines, wobble, order=1) * (1 + 0.3 * sea.noise(700))
    sea.db -= rng.uniform(3, 8) * np.tanh(lines.clip(0))
    return sea, {
        "diameter_km": radius / 500,
        "spin": "cyclonic" if anticlockwise * lat > 0 else "anticyclonic",
    }


def packet(rng, lat, ascending):
    """Solitons of sech² shape on arcs. Each is bright ahead of its crest, and dark behind."""
    sea, wavelength, count = Sea(rng, 45, lat, ascending), 450 * 5 ** rng.random(), rng.integers(4, 9)
    gaps, heading = wavelength * np.linspace(1.15, 0.85, count - 1), rng.uniform(0, 360)
    ahead, source = sea.points / np.exp(1j * np.radians(90 - heading)), rng.uniform(25_000, 80_000)
    distance = np.abs(ahead + source) - source - gaps.sum() / 2 + 0.1 * wavelength * sea.noise(5000)
    crests = sum(
        np.tanh(at) / np.cosh(at) ** 2 * (1 - 0.5 * number / count)
        for number, behind in enumerate(np.r_[0, gaps.cumsum()])
        for at in [((distance + behind) / (wavelength / rng.uniform(5, 7))).clip(-20, 20)]
    )
    sea.db += rng.uniform(1.2, 3) / 0.385 * crests * np.exp(-((ahead.imag / rng.uniform(7000, 14_000)) ** 4))
    return sea, {"wavelength_m": wavelength, "crest_bearing_deg": (heading + 90) % 180, "crests": count}


def front(rng, lat, ascending):
    """A meandering step, of the shape of a tanh, from edge to edge."""
    sea, step_db = Sea(rng, 50, lat, ascending), rng.uniform(1.5, 7)
    turned = sea.points * np.exp(2j * np.pi * rng.random())
    waves = sum(
        a * np.sin(turned.imag / (3 * a) * rng.uniform(0.6, 1.4) + rng.uniform(0, 6))
        for a in (2500, 700, 200)
    )
    sea.db += step_db / 2 * np.tanh((turned.real + waves + 80 * sea.noise(600)) / rng.uniform(60, 300))
    return sea, {"step_db": step_db}


def farm(rng, lat, ascending):
    """A sheared lattice with a few turbines missing, and three ships elsewhere."""
    sea, spacing = Sea(rng, 36, lat, ascending), rng.uniform(600, 1400)
    rows, columns = np.indices(rng.integers(5, 11, 2)).reshape(2, -1)
    second = spacing * rng.uniform(1, 1.4) * np.exp(1j * np.radians(rng.uniform(70, 110)))
    turbines = (columns * spacing + rows * second)[rng.random(len(rows)) > 0.04]
    turbines = (turbines - turbines.mean()) * np.exp(2j * np.pi * rng.random())
    points = np.r_[
        turbines + rng.normal(0, 15, (len(turbines), 2)) @ (1, 1j), 16_000 * 1j ** rng.uniform(0, 4, 3)
    ]
    echoes = sea.deposit(points, 10 ** (rng.normal(rng.uniform(14, 22), 1.5, len(points)) / 10))
    sea.db += 10 * np.log10(1 + ndimage.gaussian_filter(echoes, 0.5))
    return sea, {"turbines": len(turbines), "spacing_m": spacing}


DRAW = {"eddies": eddy, "internal_waves": packet, "front": front, "wind_farms": farm}
