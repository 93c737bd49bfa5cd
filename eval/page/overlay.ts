// What is drawn over the points: routes, loops, the selection, a measurement and the scale. It
// needs no WebGL.

import { Vector3 } from "three";
import type { MapCamera } from "./camera";
import { positionOf } from "./codec";
import { LOOP_COLOUR, PICKED, STATE_COLOURS } from "./colours";
import { report } from "./data";
import { add, byId, figure, freshContext, metres, nearest, roundStep } from "./dom";
import { FIX_COLOUR, fixMarkers, type Marker } from "./markers";
import { isLocalizing, isPlaced, type Sample, samples } from "./samples";
import { selection } from "./selection";

const DARK = "#0e1116";
const loopEnds = report.loops.map((loop) =>
  [loop.map_from_query, loop.map_from_match].map(positionOf),
);
const routeOf = (pick: (sample: Sample) => Vector3 | undefined) => {
  const breaks = report.breaks.map(({ scan }) => scan);
  return samples.flatMap((sample, i) => {
    const position = isPlaced(sample) ? pick(sample) : undefined;
    const isBreak = breaks.some((scan) => scan <= sample.scan && scan > samples[i - 1]?.scan);
    return isBreak ? [undefined, position] : [position];
  });
};

export class Overlay {
  /** The ends of a measurement. */
  ruler: Vector3[] = [];
  private readonly routes: {
    box: HTMLInputElement;
    colour: string;
    line: (Vector3 | undefined)[];
  }[] = [];
  private readonly markerLayers: { box: HTMLInputElement; markers: Marker[] }[] = [];
  private readonly showsRoute: HTMLInputElement;
  private readonly showsLoops: HTMLInputElement;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly view: MapCamera,
    private readonly changed: () => void,
  ) {
    const addRoute = (
      name: string,
      colour: string,
      checked: boolean,
      line: (Vector3 | undefined)[],
    ) => {
      const box = this.addLayer(name, colour, line.some(Boolean), checked);
      this.routes.unshift({ box, colour, line });
      return box;
    };
    this.showsRoute = addRoute(
      "route",
      "#ffffff",
      true,
      routeOf(({ position }) => position),
    );
    addRoute(
      "odometry alone",
      "#ff7ad9",
      false,
      isLocalizing ? [] : routeOf(({ odometry }) => odometry),
    );
    addRoute(
      "reference",
      "#ffe45e",
      false,
      routeOf(({ reference }) => reference),
    );
    this.showsLoops = this.addLayer("loops", LOOP_COLOUR, loopEnds.length > 0, true);
    this.addMarkers("GNSS fixes", FIX_COLOUR, fixMarkers);
  }

  addMarkers(name: string, colour: string, markers: Marker[]) {
    this.markerLayers.push({
      box: this.addLayer(name, colour, markers.length > 0, false),
      markers,
    });
  }

  private addLayer(name: string, colour: string, exists: boolean, checked: boolean) {
    const row = add(byId("layers"), "label");
    row.hidden = !exists;
    const box = Object.assign(add(row, "input"), { type: "checkbox", checked });
    box.oninput = this.changed;
    add(row, "span", name, "swatch").style.borderColor = colour;
    return box;
  }

  private shownMarkers() {
    return this.markerLayers.flatMap(({ box, markers }) => (box.checked ? markers : []));
  }

  /** What is drawn at a pixel. A loop's dot lies over the route. */
  hit(x: number, y: number, reach: number): { loop?: number; sample?: Sample; marker?: Marker } {
    const onScreen = new Vector3();
    const gap = (position: Vector3) => {
      this.view.project(position, onScreen);
      return Math.hypot(onScreen.x - x, onScreen.y - y);
    };
    const loop = nearest(loopEnds.length, (i) => gap(loopEnds[i][0]), 0.7 * reach);
    if (loop >= 0 && this.showsLoops.checked) return { loop };
    const toSample = (i: number) => (isPlaced(samples[i]) ? gap(samples[i].position) : Infinity);
    const markers = this.shownMarkers();
    return {
      sample: this.showsRoute.checked
        ? samples[nearest(samples.length, toSample, 2 * reach)]
        : undefined,
      marker: markers[nearest(markers.length, (i) => gap(markers[i].position), reach)],
    };
  }

  draw() {
    const context = freshContext(this.canvas);
    const pixelM = this.view.pixelM();
    for (const { position, outline, sizeM, colour } of this.shownMarkers()) {
      if (!this.view.isInView(position)) continue;
      if (sizeM > 6 * pixelM) this.line(context, outline, colour, 1);
      this.dot(context, position, colour, 2, false);
    }
    for (const { box, colour, line } of this.routes)
      if (box.checked) this.line(context, line, colour);
    for (const sample of this.showsRoute.checked ? samples : []) {
      if (sample.state === "tracking" || !isPlaced(sample)) continue;
      this.dot(context, sample.position, STATE_COLOURS[sample.state], 4.5, false);
    }
    for (const ends of this.showsLoops.checked ? loopEnds : []) {
      this.line(context, ends, LOOP_COLOUR);
      this.dot(context, ends[0], LOOP_COLOUR, 4);
    }
    const picked = selection.places.map(({ position }) => position);
    this.line(context, picked, PICKED[0]);
    for (const [i, { name, position }] of [...selection.places.entries()].reverse()) {
      if (!position) continue;
      this.dot(context, position, PICKED[i], 7);
      this.label(context, position, name, i ? 22 : -14);
    }
    this.line(context, this.ruler, "#ffffff");
    for (const end of this.ruler) this.dot(context, end, "#ffffff", 4);
    if (this.ruler.length === 2) {
      const [from, to] = this.ruler;
      this.label(context, from.clone().lerp(to, 0.5), metres(from.distanceTo(to)), -10);
    }
    this.showScale();
  }

  private showScale() {
    const pixelM = this.view.pixelM();
    const lengthM = roundStep(60 * pixelM);
    const scale = byId("scale");
    scale.style.width = `${lengthM / pixelM}px`;
    scale.textContent = `${figure(lengthM)} m${this.view.isFromAbove ? "" : " at the centre"}`;
  }

  private line(
    context: CanvasRenderingContext2D,
    line: (Vector3 | undefined)[],
    colour: string,
    width = 1.8,
  ) {
    const onScreen = new Vector3();
    let isDown = false;
    context.beginPath();
    for (const position of line) {
      const isSeen =
        position !== undefined && !Number.isNaN(this.view.project(position, onScreen).x);
      if (isSeen) context[isDown ? "lineTo" : "moveTo"](onScreen.x, onScreen.y);
      isDown = isSeen;
    }
    Object.assign(context, { strokeStyle: DARK, lineWidth: 2 * width }).stroke();
    Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  private dot(
    context: CanvasRenderingContext2D,
    position: Vector3,
    colour: string,
    radius: number,
    hasRim = true,
  ) {
    const { x, y } = this.view.project(position);
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: colour, strokeStyle: DARK, lineWidth: 1 }).fill();
    if (hasRim) context.stroke();
  }

  private label(context: CanvasRenderingContext2D, position: Vector3, text: string, down: number) {
    const { x, y } = this.view.project(position);
    Object.assign(context, { font: "600 13px system-ui, sans-serif", textAlign: "center" });
    Object.assign(context, { strokeStyle: DARK, lineWidth: 4 }).strokeText(text, x, y + down);
    Object.assign(context, { fillStyle: "#ffffff" }).fillText(text, x, y + down);
  }
}
