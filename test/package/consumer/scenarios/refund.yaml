scenarios:
  - name: Refund
    input: Refund order 7
    expected: { contains: [refunded] }
    expect:
      - toHandoffTo: billing
