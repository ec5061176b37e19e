using System;
using static Loan;

// The policy of rules/loan.yaml, written by hand with the same checks.
static class Peer
{
    public static readonly bool MustAgree = true;

    public static Decision Decide(Input input)
    {
        ArgumentNullException.ThrowIfNull(input);
        var (fraud, age, score, debt, job) = input;
        if (age is < 0 or > 120) throw new ArgumentException("age must be from 0 to 120");
        if (score is < 300 or > 850) throw new ArgumentException("score must be from 300 to 850");
        if (!(debt >= 0)) throw new ArgumentException("debt must be at least 0");
        if (job is < Job.Salaried or > Job.None) throw new ArgumentException("job is undefined");
        if (fraud || age < 18) return Decision.Decline;
        return score switch
        {
            null => debt <= 0.3 && job == Job.Salaried ? Decision.Refer : Decision.Decline,
            < 500 => Decision.Decline,
            < 600 => debt <= 0.4 && job is Job.Salaried or Job.Retired ? Decision.Refer : Decision.Decline,
            < 700 when age is >= 25 and <= 65 && job == Job.Salaried && debt <= 0.35 => Decision.Approve,
            < 700 when age is >= 25 and <= 65 && job == Job.SelfEmployed && debt <= 0.3 => Decision.Approve,
            >= 700 when job != Job.None && debt <= (job == Job.Retired ? 0.4 : 0.45) => Decision.Approve,
            _ => Decision.Refer,
        };
    }
}
