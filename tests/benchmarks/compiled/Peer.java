/** The policy of rules/loan.yaml, written by hand with the same checks. */
final class Peer {
    static final boolean MUST_AGREE = true;

    static Loan.Decision decide(Loan.Input input) {
        long age = input.age();
        Long score = input.score();
        double debt = input.debt();
        Loan.Job job = input.job();
        require(age >= 0 && age <= 120, "age must be from 0 to 120");
        require(score == null || (score >= 300 && score <= 850), "score must be from 300 to 850");
        require(debt >= 0, "debt must be at least 0");
        require(job != null, "job is required");
        if (input.fraud() || age < 18) {
            return Loan.Decision.DECLINE;
        }
        if (score == null || score < 600) {
            return isReferable(score, debt, job) ? Loan.Decision.REFER : Loan.Decision.DECLINE;
        }
        return isAffordable(age, score, debt, job) ? Loan.Decision.APPROVE : Loan.Decision.REFER;
    }

    private static boolean isReferable(Long score, double debt, Loan.Job job) {
        if (score == null) {
            return debt <= 0.3 && job == Loan.Job.SALARIED;
        }
        return score >= 500 && debt <= 0.4 && (job == Loan.Job.SALARIED || job == Loan.Job.RETIRED);
    }

    private static boolean isAffordable(long age, long score, double debt, Loan.Job job) {
        if (score >= 700) {
            return job != Loan.Job.NONE && debt <= (job == Loan.Job.RETIRED ? 0.4 : 0.45);
        }
        return age >= 25
                && age <= 65
                && ((job == Loan.Job.SALARIED && debt <= 0.35)
                        || (job == Loan.Job.SELF_EMPLOYED && debt <= 0.3));
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new IllegalArgumentException(message);
        }
    }
}
