// Takes one measure, and prints its rows of the table.
const [name, framework] = process.argv.slice(2);
const { measure } = await import(`./measures/${name}.mjs`);
for (const cells of await measure(framework)) process.stdout.write(`| ${cells.join(' | ')} |\n`);
