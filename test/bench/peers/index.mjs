export { createTrajectoryMatchEvaluator } from 'agentevals';
