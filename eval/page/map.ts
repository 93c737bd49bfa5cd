// The map's pane: it ties the camera, the points, the overlay and their tools together.

import { Box3, Vector3 } from "three";
import { MapCamera } from "./camera";
import { type Cloud, positionOf } from "./codec";
import { report } from "./data";
import { byId, metres, onHover, onTap, perFrame } from "./dom";
import { readObjectMarkers } from "./markers";
import { Overlay } from "./overlay";
import { PointTools } from "./point_tools";
import { PointRenderer } from "./points";
import { isPlaced, samples, summaryOf } from "./samples";
import { onSelect, select, selection, selectLoop, selectScan } from "./selection";

// Points in a frame while the view changes, and once it has rested for a moment.
const MOVING_BUDGET = 400_000;
const RESTING_BUDGET = 3_000_000;
const REST_MS = 200;

export class MapPane {
  private readonly canvas = byId<HTMLCanvasElement>("map");
  private readonly redrawOverlay = perFrame(() => this.overlay.draw());
  private readonly redraw = perFrame(() => this.draw());
  private readonly view = new MapCamera(this.canvas, this.redraw);
  private readonly points = PointRenderer.on(byId("points"), this.view);
  private readonly overlay: Overlay = new Overlay(this.canvas, this.view, this.redrawOverlay);
  private readonly tools = new PointTools(this.redraw);
  /** Around the route, and the places that the map was seen from. */
  private readonly bounds = new Box3();
  /** About how far the sensor sees. */
  private reachM = 25;
  private loaded = 0;
  private restTimer = 0;
  private isMeasuring = false;
  private isMoved = false;

  constructor() {
    for (const sample of samples.filter(isPlaced)) this.bounds.expandByPoint(sample.position);
    for (const pose of report.matrix?.poses ?? []) this.bounds.expandByPoint(positionOf(pose));
    if (this.bounds.isEmpty()) this.bounds.expandByPoint(new Vector3());
    byId("no-webgl").hidden = Boolean(this.points);
    byId("point-tools").hidden = byId("measure").hidden = !this.points;
    byId<HTMLDetailsElement>("display").open = innerWidth > 1100;
    this.listen();
    this.setFromAbove(!this.points);
    this.showAll();
  }

  /** `loaded` is the share of the page's clouds that has come, with these. */
  addClouds(all: Cloud[], loaded: number) {
    const clouds = all.filter((cloud) => cloud.isDrawn);
    const share = loaded - this.loaded;
    this.loaded = loaded;
    if (!this.points || !clouds.length) return;
    byId("status").textContent =
      loaded < 1 ? `Loading the points: ${Math.round(100 * loaded)}%` : "";
    for (const cloud of clouds) this.points.add(cloud);
    if (loaded === share) {
      this.reachM = 700 * clouds[0].stepM;
      if (!this.isMoved) this.showAll();
    }
    this.tools.addClouds(clouds, share);
  }

  finishLoading() {
    this.loaded = 1;
    byId("status").textContent = "";
    this.overlay.addMarkers("objects", "#8fc1ff", readObjectMarkers());
    this.redraw();
  }

  zoomToSelection() {
    const positions = selection.places.flatMap(({ position }) => position ?? []);
    const box = new Box3().expandByPoint(positions[0]);
    // The first place stays in the middle.
    const reachM = Math.max(...positions.map((position) => position.distanceTo(positions[0])));
    this.view.frame(box, Math.max(this.reachM, 1.1 * reachM));
    this.isMoved = true;
    this.canvas.scrollIntoView({ block: "nearest" });
  }

  private showAll() {
    this.view.frame(this.bounds, this.reachM);
  }

  private setFromAbove(isFromAbove: boolean) {
    byId("above").ariaPressed = `${isFromAbove}`;
    byId("oblique").ariaPressed = `${!isFromAbove}`;
    this.view.setFromAbove(isFromAbove);
  }

  private listen() {
    const { canvas, view, overlay } = this;
    new ResizeObserver(() => view.update()).observe(canvas);
    byId("above").onclick = () => this.setFromAbove(true);
    byId("oblique").onclick = () => this.setFromAbove(false);
    byId("all").onclick = () => this.showAll();
    byId("closer").onclick = () => view.zoom(1 / 2);
    byId("farther").onclick = () => view.zoom(2);
    byId("measure").onclick = () => {
      this.isMeasuring = !this.isMeasuring;
      byId("measure").ariaPressed = `${this.isMeasuring}`;
      this.setRuler([]);
    };
    for (const kind of ["pointerdown", "wheel"]) {
      byId("map-pane").addEventListener(
        kind,
        () => {
          this.isMoved = true;
        },
        { capture: true, passive: true },
      );
    }
    byId("points").addEventListener("webglcontextrestored", this.redraw);
    canvas.ondblclick = (event) => {
      const point = this.points?.pick(event.offsetX, event.offsetY, 20);
      if (point) view.lookAt(point, view.distance / 2);
    };
    onTap(canvas, (x, y, reach) => this.tap(x, y, reach));
    onHover(canvas, (x, y) => {
      const { loop, sample, marker } = this.isMeasuring ? {} : overlay.hit(x, y, 9);
      if (marker) return marker.text;
      if (loop === undefined) return sample ? summaryOf(sample) : "";
      return `Loop from scan ${report.loops[loop].query} to scan ${report.loops[loop].match}`;
    });
    onSelect(({ places }) => {
      const position = places[0]?.position;
      if (position && !view.isInView(position)) view.lookAt(position);
      this.redrawOverlay();
    });
  }

  private tap(x: number, y: number, reach: number) {
    if (this.isMeasuring) {
      const point = this.points?.pick(x, y, 2 * reach);
      const { ruler } = this.overlay;
      if (point) this.setRuler(ruler.length === 1 ? [ruler[0], point] : [point]);
      return;
    }
    const { loop, sample } = this.overlay.hit(x, y, reach);
    if (loop !== undefined) selectLoop(loop);
    else if (sample) selectScan(sample.scan);
    else select({ places: [] });
  }

  private setRuler(ruler: Vector3[]) {
    this.overlay.ruler = ruler;
    let text = this.isMeasuring ? `Pick the ${ruler.length ? "second" : "first"} point.` : "";
    if (ruler.length === 2) {
      const { x, y, z } = ruler[1].clone().sub(ruler[0]);
      text = `${metres(Math.hypot(x, y, z))}: ${metres(Math.hypot(x, y))} across, ${metres(Math.abs(z))} in height`;
    }
    byId("status").textContent = text;
    this.redrawOverlay();
  }

  private draw() {
    this.overlay.draw();
    this.points?.render(MOVING_BUDGET * (this.loaded < 1 ? 0.25 : 1));
    this.canvas.ariaBusy = "true";
    clearTimeout(this.restTimer);
    if (this.loaded < 1) return;
    this.restTimer = setTimeout(() => {
      this.points?.render(RESTING_BUDGET);
      this.canvas.ariaBusy = "false";
    }, REST_MS);
  }
}
