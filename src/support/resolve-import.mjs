// Only an ES module can ask where `import` would find a package, so both builds require this file.
export const resolve = (name) => import.meta.resolve(name);
