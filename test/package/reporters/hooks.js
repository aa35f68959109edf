beforeAll(() => run(desk, 'before_all').then(() => {}));
afterAll(() => run(desk, 'after_all').then(() => {}));

describe('hooks', () => {
  beforeEach(() => run(desk, 'before_each').then(() => {}));
  afterEach(() => run(desk, 'after_each').then(() => {}));

  test('around', () => run(desk, 'body'));
});

test('makes no run', () => {});
