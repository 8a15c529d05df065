// A screen's figures all come from one request, which the server answers from one picture of the fleet.

import { createContext } from "preact";
import { useContext, useEffect } from "preact/hooks";

import { type Parameters, queryOf } from "../route";
import { type Age, ageOf } from "./age";
import { isMistake } from "./client";
import { LIVE, type Resource, useResource } from "./resource";
import type { Together } from "./types";

export type Views = Required<
  Pick<Together, "map" | "nodes" | "gpus" | "pods" | "pending" | "jobs" | "queues" | "findings" | "why-pod" | "repairs">
>;

export const viewsIn = (picture: Partial<Views>) => Object.values(picture);

/** Tells the page's frame the age of the picture in sight. */
export const ReportAge = createContext<(age: Age) => void>(() => undefined);

/** `T` names the views that are sure to be in the answer. */
export function usePicture<T extends Partial<Views>>(views: (keyof T)[], selection: Parameters): Resource<T> {
  const answer = useResource<T>(`together?${queryOf({ views: views.join(","), ...selection })}`, LIVE);
  // What no longer exists has no last state worth showing.
  const picture = answer.failure && isMistake(answer.failure) ? { ...answer, value: undefined } : answer;
  const { trueAt, whyOld }: Age = picture.value ? ageOf(picture, viewsIn(picture.value)[0]?.stale) : {};
  const report = useContext(ReportAge);
  useEffect(() => {
    report({ trueAt, whyOld });
    return () => report({});
  }, [report, trueAt, whyOld]);
  return picture;
}
