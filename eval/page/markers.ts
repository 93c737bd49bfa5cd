// The map's objects and GNSS fixes, as lines for the overlay to draw.

import { Vector3 } from "three";
import { type MapObject, report } from "./data";
import { metres } from "./dom";

export interface Marker {
  position: Vector3;
  /** `undefined` lifts the pen. */
  outline: (Vector3 | undefined)[];
  sizeM: number;
  colour: string;
  text: string;
}

export const FIX_COLOUR = "#35e0e0";
const UP = new Vector3(0, 0, 1);
const OBJECT_COLOURS = { pole: "#fff27a", sign: "#ff8a5c", tree: "#8dff9e", vehicle: "#8fc1ff" };

/** A line ties each to where the map has the antenna. */
export const fixMarkers: Marker[] = report.fixes.map((fix) => {
  const [position, antenna] = [new Vector3(...fix.position), new Vector3(...fix.antenna)];
  const sizeM = position.distanceTo(antenna);
  const text = `GNSS fix, ${metres(sizeM)} from the route; it claims ±${metres(fix.sigma_m)}`;
  return { position, outline: [position, antenna], sizeM, colour: FIX_COLOUR, text };
});

function boxOf({ kind, centre, size, yaw }: MapObject): Marker {
  const position = new Vector3(...centre);
  const corner = (i: number, up: number) =>
    new Vector3(i % 4 < 2 ? size[0] : -size[0], (i + 1) % 4 < 2 ? size[1] : -size[1], up * size[2])
      .multiplyScalar(0.5)
      .applyAxisAngle(UP, yaw)
      .add(position);
  const ring = (up: number) => [0, 1, 2, 3, 4].map((i) => corner(i, up));
  const posts = [1, 2, 3].flatMap((i) => [undefined, corner(i, -1), corner(i, 1)]);
  return {
    position,
    outline: [...ring(-1), ...ring(1), ...posts],
    sizeM: Math.max(...size),
    colour: OBJECT_COLOURS[kind],
    text: `A ${kind}: ${size.map((side) => side.toFixed(1)).join(" × ")} m`,
  };
}

/** Once the whole page has been read. */
export function readObjectMarkers(): Marker[] {
  const objects: MapObject[] = JSON.parse(document.getElementById("objects")?.textContent ?? "[]");
  return objects.map(boxOf);
}
