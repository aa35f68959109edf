/** Bun has Node's modules, but neither V8's promise hooks nor its inspector. */
export const isBun: boolean = process.versions.bun !== undefined;
