import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { manager } from '../src/hierarchy.ts';

test('the analyst gets the figures before the editor starts', async () => {
  const result = await run(manager, 'Compare the regions', {
    script: {
      manager: [
        { delegate: 'analyst', input: 'Compare north and south' },
        { delegate: 'editor', input: 'North 120, south 80' },
        'The north sells more.',
      ],
      analyst: [
        [
          { tool: 'sales', input: { region: 'north' } },
          { tool: 'sales', input: { region: 'south' } },
        ],
        'North 120, south 80',
      ],
      editor: ['The north sells more.'],
    },
  });

  expect(result).toFollowTrajectory([{ tool: 'sales', output: 120 }, { delegate: 'editor' }]);
  expect(result).toUseOnlyTools(['sales'], { by: 'analyst' });
  expect(result).toBeAnsweredBy('manager');
  expect(result).toMatchInlineSnapshot(`
    Run completed
      manager
        ↳ analyst("Compare north and south")
            in parallel:
              sales({ region: "north" }) = 120
              sales({ region: "south" }) = 80
            "North 120, south 80"
        ↳ editor("North 120, south 80")
            "The north sells more."
        "The north sells more."
  `);
});

test("a failure of the analyst's model does not end the run, and does not go unseen", async () => {
  const result = await run(manager, 'Compare the regions', {
    script: {
      manager: [{ delegate: 'analyst', input: 'Compare north and south' }, 'The figures are not available.'],
      analyst: [{ error: { status: 503 } }],
    },
  });

  expect(result).toHaveOutput('not available');
  expect(result).not.toHaveNoErrors();
});
