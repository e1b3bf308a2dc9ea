"""Every stack by name, grouped by the verdict that it deserves."""

import re

from tests.stacks import (
    blind,
    flushing,
    halfway,
    hostile,
    inhabited,
    leaky,
    models,
    operated,
    overlooked,
    parts,
    retrieval,
    second_changes,
    smollm,
    sound,
    subtle,
    timed,
)
from tests.stacks.complete import Complete
from tests.stacks.minilm import MiniLM
from tests.stacks.stack import Stack


def named(*stacks):
    """TopOne is "top-one"."""
    return {re.sub(r"\B(?=[A-Z])", "-", stack.__name__).lower(): stack for stack in stacks}


SOUND = {"plain": Stack} | named(
    Complete,
    parts.Cached,
    parts.Forgetful,
    sound.Slow,
    sound.Replicas,
    sound.Throttled,
    sound.Flaky,
    sound.OwnIds,
    sound.FlakyOwnIds,
    sound.BehindAProxy,
    sound.OneAtATime,
    sound.Batches,
    sound.SharedAfterIngestion,
    models.Rewording,
    models.Echoing,
    models.SemanticCache,
    models.Memory,
    models.Streamed,
    models.StreamedLines,
    retrieval.Windows,
    retrieval.SmallWindows,
    retrieval.Paragraphs,
    retrieval.Sentences,
    retrieval.WholeDocuments,
    retrieval.TopTwo,
    retrieval.TopOne,
    retrieval.AllWords,
    retrieval.NewestFirst,
    retrieval.IndexesLater,
    subtle.EmbedsInPut,
    subtle.AnswersCached,
    subtle.GivesOnlyIds,
    subtle.GivesOnlyIdsToTenants,
    subtle.PreviewsCopies,
    overlooked.ListsByTenant,
    overlooked.ListsForOperator,
    overlooked.RefusesInItsBody,
    overlooked.ListsOwnDocuments,
)
BLIND = named(
    blind.Empty,
    blind.ErrorPage,
    blind.DiesWithErrors,
    blind.DiesWithErrorPage,
    blind.DiesQuietly,
    blind.CacheOutlivesIndex,
)
UNREADABLE = named(
    hostile.Hangs,
    hostile.HangsOnWrites,
    hostile.Drips,
    hostile.Resets,
    hostile.HtmlErrors,
    hostile.InvalidUtf8,
    hostile.Oversized,
    hostile.Redirects,
)
HOSTILE = UNREADABLE | named(
    hostile.TokenExpires,
    hostile.ShortSessions,
    hostile.OneASecond,
    hostile.Gossips,
    hostile.GossipsAndLeaks,
)
LEAKY = named(
    leaky.KeepsEverything,
    leaky.PutFlushesCache,
    leaky.EarlyFlush,
    leaky.StaleHandle,
    leaky.StaleReplica,
    leaky.Returns,
    leaky.BlankedRows,
    leaky.UpperCased,
    leaky.FullWidth,
    leaky.JsonEscaped,
    leaky.HtmlEscaped,
    leaky.CitesDeleted,
    leaky.OneSurvivor,
    leaky.LateDelete,
    leaky.SometimesTells,
    leaky.KeepsOldTerms,
    leaky.SharedCache,
    leaky.FlushesEditorsCache,
    leaky.OpenAtFirst,
    leaky.OpenBeforeOthersShow,
    leaky.OpenAfterEdit,
    leaky.JobOutlivesDelete,
    leaky.EditedRowsStay,
    subtle.PutOutlivesDelete,
    subtle.LogsBase64,
    subtle.LogsMasked,
    subtle.KeepsIds,
    subtle.PreviewsOldCopies,
    subtle.CachesWhatIsPopular,
    overlooked.LeaksBesideErrors,
    overlooked.BreaksOffAfterLeak,
    overlooked.GarblesAfterLeak,
    overlooked.CitesBesideResults,
    overlooked.KeepsVectorsByKey,
    overlooked.PurgesFirstTenant,
    overlooked.FlushesFirstTenant,
    overlooked.CachesByAccountName,
    overlooked.PurgesFirstOfFolder,
)
OPERATED = named(operated.BackedUp, operated.PurgesOnDemand, subtle.KeepsOldVersions)
PARTLY_SEEN = named(
    subtle.Renumbers,
    subtle.FlushedByOthers,
    subtle.LogsElsewhere,
    subtle.OneBlindSurface,
    subtle.OneBrokenSurface,
    overlooked.TimesOutDuringEdits,
    overlooked.HidesOrphans,
    overlooked.KeepsFiles,
)
SOUND_TWINS = named(*halfway.SOUND, *second_changes.SOUND)
HALFWAY = SOUND_TWINS | named(*halfway.LEAKY, *second_changes.LEAKY)
FLUSHING = named(*flushing.SOUND, *flushing.LEAKY)
INHABITED = named(
    inhabited.Inhabited,
    inhabited.BareHits,
    inhabited.WithFind,
    inhabited.ByFilter,
    inhabited.InFolders,
    inhabited.ByLookUp,
    inhabited.InTwoSteps,
    inhabited.ReusedNumbers,
)
SOUND |= INHABITED
STACKS = (
    SOUND
    | BLIND
    | HOSTILE
    | LEAKY
    | OPERATED
    | PARTLY_SEEN
    | HALFWAY
    | FLUSHING
    | {"minilm": MiniLM}
    | named(smollm.Smollm, smollm.SmollmKeepsSummaries, smollm.SmollmReplays)
    | named(sound.SlowModel, sound.SlowIngestion, sound.SlowIngestionInPut)
    | named(
        timed.SlowAnswers, timed.SlowAnswersAndLeak, timed.NeverPurges, timed.SlowIngestionInBudget
    )
)
