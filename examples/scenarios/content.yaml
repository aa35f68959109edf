# yaml-language-server: $schema=../../scenario.schema.json
name: Content team
variables:
  animal: otters
context:
  audience: children

cases:
  - name: An article is researched first
    prompt: Write about {{animal}}
    script:
      coordinator: [{ handoff: researcher }]
      researcher: [{ tool: search, input: { q: "{{animal}}" } }, { handoff: writer }]
      writer: [Otters hold hands while they sleep.]
    expected:
      type: contains
      values: ["{{animal}}", sleep]
    expect:
      - toFollowTrajectory: [{ tool: search }, { handoff: writer }]
      - toHavePrompted: [writer, for children]

  - name: A greeting needs no tools
    prompt: Hello
    script:
      coordinator: [Hello! What shall we write about?]
    expect:
      - toUseOnlyTools: []
      - not.toHandoffTo: writer
