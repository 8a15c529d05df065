import type { Pod } from "../api/types";
import { bytes } from "../text";

export const wantsOf = (pod: Pod) =>
  pod.wants
    .map(({ count, resource, memory_bytes }) => `${count} × ${memory_bytes === null ? resource : bytes(memory_bytes)}`)
    .join(", ");
